"""The values of variables, locals, outputs and modules; expansion; conditions."""
