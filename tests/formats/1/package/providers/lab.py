from landform import sdk


@sdk.function
def one() -> int:
    return 1
