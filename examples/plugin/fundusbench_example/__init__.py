"""The plugin's hooks. They give addresses, so that nothing is imported until a user asks for it."""

from fundusbench.core.plugins import hookimpl


@hookimpl
def fundusbench_segmenters() -> dict[str, str]:
    return {"top_hat": "fundusbench_example.top_hat:TopHat"}


@hookimpl
def fundusbench_metrics() -> dict[str, str]:
    return {"area_error": "fundusbench_example.area_error:AREA_ERROR"}


@hookimpl
def fundusbench_stages() -> dict[str, str]:
    return {"extra/dust": "fundusbench_example.dust:Dust"}
