"""Labor models for tests that judge one part. Fitting the other part too would take most of their time."""

from dataclasses import replace

from cervikit import labor


def example_with(folder, *, forecasters=None, method="default", outlook=None):
    """The bundled model with one part replaced, stored in `folder` and read again."""
    example = labor.Model("example")
    card = replace(example.card, method=method)
    return labor.Model.write(folder, forecasters or example.forecasters, outlook or example.outlook, card)
