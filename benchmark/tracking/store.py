"""Finds the MLflow store, and creates the default one so that a crash or a rival cannot break it."""

import os
import re
from pathlib import Path
from typing import Any

# MLflow would otherwise call home, and retry a dead server for minutes.
QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
_NOT_GENAI = {"mlflow.experimentKind": "custom_model_development"}  # So that the UI opens on the runs.
_SQLITE = "sqlite:///"


def resolve_uri(uri: str | None) -> str:
    """The store to use. A plain path names an SQLite file."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or "mlflow.db"
    if uri.startswith(_SQLITE) or not re.match(r"[a-z][\w+]+:|databricks$", uri):
        path = Path(uri.removeprefix(_SQLITE)).expanduser().absolute()
        return f"{_SQLITE}{path / 'mlflow.db' if path.is_dir() else path}"
    return uri


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def without_password(text: str) -> str:
    return re.sub(r"://[^/@\s]+@", "://", text)


def open_client(uri: str) -> Any:
    """An `MlflowClient`. This changes the environment, so call it in a process of its own."""
    os.environ.update({**_PATIENCE, "MLFLOW_LOGGING_LEVEL": "ERROR", **os.environ, **QUIET_MLFLOW})
    os.environ.update(
        MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true", MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR="false"
    )
    from mlflow import MlflowClient

    if (path := sqlite_file(uri)) and not path.exists():
        _create(path)
    return MlflowClient(uri)


def find_experiment(client: Any, uri: str, name: str) -> str:
    """The experiment's id. An SQLite store keeps its files beside it."""
    from mlflow.exceptions import MlflowException

    if client.get_experiment_by_name(name) is None:
        path = sqlite_file(uri)
        try:
            client.create_experiment(name, path and path.with_name("mlartifacts").as_uri(), _NOT_GENAI)
        except MlflowException:
            if client.get_experiment_by_name(name) is None:  # Else another command was quicker.
                raise
    experiment = client.get_experiment_by_name(name)
    if experiment.lifecycle_stage != "active":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _create(path: Path) -> None:
    from filelock import FileLock
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")):
        if path.exists():
            return
        partial = path.with_name(f"{path.name}.partial")
        for leftover in (partial, path.with_name(f"{partial.name}-journal")):
            leftover.unlink(missing_ok=True)
        store = SqlAlchemyStore(f"{_SQLITE}{partial}", path.with_name("mlartifacts").as_uri())
        store.engine.dispose()
        partial.replace(path)
