from landform.build import Config, Resource, fn


def build(config: Config) -> None:
    first = config.add("first", Resource("terraform_data"))
    config.output("fails_in_the_apply", fn.tonumber(first.id))
