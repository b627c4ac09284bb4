"""What `import fundusbench` offers. Each function takes the command line's keys as `overrides`."""
