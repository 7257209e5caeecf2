"""An executor for many GPUs or machines."""

from hemm_core import Entry, hookimpl


@hookimpl
def hemm_executors() -> list[Entry]:
    return [Entry("ray", "The GPUs of this machine, or a Ray cluster", "hemm_plugin_ray.executor:Ray")]
