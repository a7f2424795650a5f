terraform {
  required_version = ">= 1.5"
  required_providers {
    tls = { source = "hashicorp/tls" }
  }
  backend "local" { path = "stored.tfstate" }
}

provider "tls" {}
provider "tls" {
  alias = "direct"
  proxy { from_env = false }
}

variable "size" {
  type    = number
  default = 3
  validation {
    condition     = var.size > 0
    error_message = "${var.size} is too small."
  }
}
variable "names" {
  type    = list(string)
  default = ["a", "b", "a"]
}
variable "files" {
  type    = map(string)
  default = { x = "$${x}", y = "2" }
}
variable "people" {
  type    = list(object({ name = string, age = optional(number, 7) }))
  default = [{ name = "p" }]
}
variable "secret" {
  type      = string
  default   = null
  sensitive = true
}

resource "random_pet" "pets" {
  count  = var.size
  length = count.index + 1
  prefix = "p3"
}
resource "tls_private_key" "key" {
  provider  = tls.direct
  algorithm = "ED25519"
}
resource "tls_cert_request" "request" {
  private_key_pem = tls_private_key.key.private_key_pem
  dns_names       = []
  subject { common_name = "a" }
}
resource "local_file" "pages" {
  for_each = var.files
  filename = each.key
  content  = each.value
  lifecycle {
    postcondition {
      condition     = self.filename != ""
      error_message = "Nameless."
    }
  }
}
resource "archive_file" "zip" {
  type        = "zip"
  output_path = "a.zip"
  dynamic "source" {
    for_each = merge(var.files, { first = "1", last = "2" })
    content {
      filename = source.key
      content  = source.value
    }
  }
}
resource "archive_file" "loose" {
  type        = "zip"
  output_path = "b.zip"
  source {
    filename = "a"
    content  = "a"
  }
  source {
    filename = "b"
    content  = "b"
  }
}
resource "terraform_data" "kept" {}
resource "terraform_data" "listed" { for_each = toset(["a"]) }
resource "terraform_data" "adopted" { for_each = toset(["a", "b"]) }

moved {
  from = terraform_data.old
  to   = terraform_data.kept
}
removed {
  from = terraform_data.gone
  lifecycle { destroy = false }
}
import {
  for_each = { a = "id-1", b = "id-2" }
  to       = terraform_data.adopted[each.key]
  id       = each.value
}
check "read" {
  data "local_file" "read" { filename = "child/main.tf" }
  assert {
    condition     = data.local_file.read.content != ""
    error_message = "Empty."
  }
}

output "secret" {
  value     = var.secret
  sensitive = true
}
output "arithmetic" { value = [9, 8, -1, 1 / 3, 3] }
output "logic" {
  value = true
  precondition {
    condition     = var.size >= 1
    error_message = "No."
  }
}
output "splat" { value = [[1, 2, 3], 2] }
output "nested" { value = [["aa3", "ab3", "aa3"], ["ba3", "bb3", "ba3"], ["aa3", "ab3", "aa3"]] }
output "filtered" { value = ["2"] }
output "keyed" { value = [["0a", "1b", "2a"], { p = "name", "7" = "age" }] }
output "listed" { value = ["a"] }
output "grouped" { value = { a = [1, 1], b = [1] } }
output "objects" { value = { p = { "for" = 7, "a b" = null } } }
output "module" { value = "A!." }
output "raw" { value = 4 }
output "json" { value = "{\"//\":\"3\",\"p3\":[true,{},0.5]}" }
output "data" { value = { "//" = [], big = 1208925819614629174706176, small = 0.0000001, exact = 0.1, set = [1, 2, 3] } }
