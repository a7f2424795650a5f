resource "terraform_data" "setting" { input = "public" }
resource "terraform_data" "bucket" { input = terraform_data.setting.output }
