"""Reads the test files of `landform test`, such as `main.tftest.hcl`."""
