"""Every internal of Snakemake that `host/` replaces or reads.

This drives the check at start-up and the table in `docs/hooks.md`, and a test compares it with the
source. A name that ends in `?` exists only in some releases, and its user copes without it.
"""

from typing import NamedTuple

# Under the name that `host/` gives such an object: its class, or several of which any will do.
OWNERS = {
    "workflow": "workflow:Workflow",
    "dag": "dag:DAG",
    "job": "jobs:Job",
    "unit": "jobs:GroupJob",
    "reason": "jobs:Reason",
    "rule": "rules:Rule",
    "output": "io:_IOFile io:OutputFiles io.container:OutputFiles iocontainers:OutputFiles",
    "persistence": "persistence.file:FilePersistence persistence:Persistence",
    "backend": "persistence.db:DbPersistence",
    "persistence_module": "persistence:",
    "common": "common:",
    "scheduler": "scheduling.job_scheduler:JobScheduler scheduler:JobScheduler",
    "executor": "executors.local:Executor",
    "factory": "spawn_jobs:SpawnedJobArgsFactory",
    "iocache": "io:IOCache",
    "sourcecache": "sourcecache:SourceCache",
    "environment": "deployment.conda:Env",
    "image": "deployment.singularity:Image",
    "checkpoint": "checkpoints:Checkpoint",
    "shell": "shell:shell",
    "local": "executors.local:",
    "shell_module": "shell:",
    "script": "script:",
    "runner": "script:ScriptBase",
    "wrapper": "wrapper:",
    "io": "io:",
    "cli": "cli:",
    "storage_registry": "storage:StorageRegistry",
    "config_settings": "settings.types:ConfigSettings",
    "dag_settings": "settings.types:DAGSettings",
    "deployment_settings": "settings.types:DeploymentSettings",
    "execution_settings": "settings.types:ExecutionSettings",
    "remote_execution_settings": "settings.types:RemoteExecutionSettings",
    "storage_settings": "settings.types:StorageSettings",
    "workflow_settings": "settings.types:WorkflowSettings",
}


class Wrap(NamedTuple):
    owner: str
    name: str
    parameters: str
    """Those that it must start with, after `async` if it is a coroutine. Empty for any."""
    hook: str
    """The one of `docs/hooks.md` that would make the wrap needless."""


WRAPS = (
    Wrap("workflow", "_build_dag", "self", "recover"),
    Wrap("dag", "check_incomplete", "async self", "recover"),
    Wrap("dag", "update_needrun", "async self", "recover"),
    Wrap("persistence", "incomplete", "async self job", "recover"),
    Wrap("dag", "register_running", "self jobs", "submitted"),
    Wrap("persistence", "started", "self job", "submitted"),
    Wrap("persistence", "_get_recorded_starttime?", "self key", "submitted"),
    Wrap("dag", "stats", "self", "skip"),
    Wrap("scheduler", "job_selector", "self jobs", "skip"),
    Wrap("job", "remove_existing_output", "async self", "begin"),
    Wrap("executor", "job_args_and_prepare", "self job", "begin"),
    Wrap("executor", "format_job_exec", "self job", "begin"),
    Wrap("persistence", "backup_output?", "self path", "begin"),
    Wrap("executor", "cached_or_run", "self job run_func args", "finish"),
    Wrap(
        "job", "postprocess", "async self store_in_storage handle_log handle_touch error", "finish"
    ),
    Wrap("workflow", "_onsuccess", "", "finish"),
    Wrap("workflow", "_onerror", "", "finish"),
    Wrap("job", "cleanup", "async self", "abort"),
    Wrap("persistence", "restore_output?", "self path", "abort"),
    Wrap("persistence", "finished", "async self job", "abort"),
    Wrap("dag", "clean", "async self only_temp dryrun", "abort"),
    Wrap("workflow", "execute", "self", "abort"),
    Wrap("workflow", "storage_settings", "", "plugin"),
    Wrap("factory", "general_args", "self", "plugin"),
    Wrap("factory", "get_storage_provider_args", "self", "plugin"),
    Wrap("factory", "precommand", "self", "plugin"),
    Wrap("persistence", "lock", "self", "lock"),
    Wrap("io", "glob_wildcards", "pattern", "glob"),
    Wrap("shell_module", "sp", "", "observe"),
    Wrap("runner", "evaluate", "self", "observe"),
    Wrap("local", "run_wrapper", "job_rule input output", "audit"),
    Wrap("job", "check_protected_output", "async self", "audit"),
    Wrap("workflow", "onsuccess", "self", "audit"),
    Wrap("workflow", "onerror", "self", "audit"),
)

READS = {
    "workflow": """async_run? basedir config_settings configfiles dag dag_settings default_target
        deployment_settings dryrun envvars exec_mode execution_settings executor_plugin
        get_cache_mode? global_resources iocache is_main_process included linemaps local_exec
        main_snakefile modifier_stack persistence remote_execution_settings rules scheduler
        sourcecache spawned_job_args_factory storage_provider_settings touch workflow_settings""",
    "dag": """_group _ready_jobs _running bfs checkpoint_jobs dependencies depending finish finished
        forcefiles forcerules get_job_group group_job_factory is_draft_notebook_job
        is_edit_notebook_job jobs needrun needrun_jobs queue_input_jobs reason targetjobs
        toposorted unshadow_output update_ready workflow""",
    "job": """benchmark conda_env container_img dag env_modules format_wildcards
        input is_checkpoint is_cwl is_group is_norun is_notebook is_run is_script is_service
        is_shadow is_shell is_template_engine is_wrapper log output params products resources rule
        group reset_params_and_resources shadow_dir shadowed_path shellcmd temp_output threads
        wildcards wildcards_dict""",
    "reason": "cleanup_metadata_instructions get_names",
    "unit": "finalize groupid is_group is_local jobs",
    "rule": """basedir cache? cwl input is_run lineno name notebook output
        params products resources run_func run_func_src? script shellcmd snakefile template_engine
        workflow wrapper""",
    "output": """_get_names _names exists flags is_ancient is_directory is_storage is_temp remove
        storage_object""",
    "persistence": """_code _incomplete_path? _input _lockfile? _params _read_locks?
        _software_stack_hash _write_locks? cleanup_locks code_changed engine? input_changed locked
        metadata namespace? params_changed""",
    "backend": "_read_locks? _read_record? _unmark_incomplete? _write_record?",
    "persistence_module": "MetadataRecord? RECORD_FORMAT_VERSION",
    "common": "async_run?",
    "scheduler": "_executor _local_executor _open_jobs finished_jobs running",
    "executor": "pool spawn_job",
    "factory": "workflow",
    "iocache": "deactivate",
    "sourcecache": "cache_path open runtime_cache_path",
    "environment": "address content content_hash dir file name",
    "image": "path url",
    "checkpoint": "get rule",
    "shell": "_process_prefix _process_suffix get_executable",
    "local": "Executor",
    "script": "get_source",
    "runner": "config source",
    "wrapper": "get_script",
    "io": "AnnotatedString IOFile get_flag_value is_flagged",
    "cli": "args_to_api parse_args",
    "storage_registry": "register_storage workflow",
    "config_settings": "config",
    "dag_settings": "allowed_rules rerun_triggers",
    "deployment_settings": "deployment_method",
    "execution_settings": "keep_incomplete keep_metadata latency_wait lock use_threads",
    "remote_execution_settings": "immediate_submit",
    "storage_settings": "default_storage_prefix default_storage_provider notemp shared_fs_usage",
    "workflow_settings": "cache persistence_backend_db_url? wrapper_prefix",
}
