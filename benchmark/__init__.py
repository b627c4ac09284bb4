"""The application: command line, data sets, runner, tracking, reports and studio."""
