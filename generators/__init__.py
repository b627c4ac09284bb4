"""The phantom: an atlas, and the stages that draw and render an eye from it."""
