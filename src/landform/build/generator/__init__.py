"""Turns the schemas of providers, and the variables and outputs of modules, into the files of `bindings/`."""

from landform.build.generator.packages import HEADER, CalledModule, generate_bindings

__all__ = ["HEADER", "CalledModule", "generate_bindings"]
