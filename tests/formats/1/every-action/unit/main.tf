variable "text" {}
resource "terraform_data" "inner" { input = var.text }
