"""landform's version, and the releases of its peers whose language it speaks."""

__all__ = ["OPENTOFU_VERSION", "TERRAFORM_VERSION", "VERSION"]

VERSION = "0.1.0"
OPENTOFU_VERSION = "1.11.5"
TERRAFORM_VERSION = "1.15.5"
