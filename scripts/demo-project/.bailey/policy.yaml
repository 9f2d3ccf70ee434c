max_file_size: 1MB
promotion:
  checks:
    - {name: test, run: sh test/run.sh}
