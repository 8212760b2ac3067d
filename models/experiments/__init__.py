"""The paper's studies, rerun on any tracks. `running.run_study` is the way in."""
