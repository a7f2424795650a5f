from landform.policy import Deny, rule


@rule("terraform_data")
def nothing_is_public(change):
    if change.name == "bucket" and change.after["input"] == "public":
        raise Deny("Nothing may be public.")
