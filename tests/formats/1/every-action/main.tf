variable "round" { type = number }

module "unit" {
  source   = "./unit"
  for_each = toset(["a", "é \"b\""])
  text     = each.key
}

resource "terraform_data" "updated" {
  input = { round = var.round, ratio = 1 / 3, secret = sensitive("hidden") }
  lifecycle {
    postcondition {
      condition     = self.input.round > 0
      error_message = "Rounds start at 1."
    }
  }
}

resource "terraform_data" "deposed" {
  triggers_replace = min(var.round, 2)
  depends_on       = [module.unit]
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "test ${var.round} != 2" }
}

output "secret" {
  value     = "hidden-${var.round}"
  sensitive = true
}

resource "terraform_data" "renamed" { count = 1 }
resource "terraform_data" "imported" {}
resource "terraform_data" "created" { input = terraform_data.updated.output.round }

moved {
  from = terraform_data.old
  to   = terraform_data.renamed
}

import {
  to = terraform_data.imported
  id = "known"
}

removed {
  from = terraform_data.forgotten
  lifecycle { destroy = false }
}
