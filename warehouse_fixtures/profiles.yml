warehouse_fixtures:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: fixtures.duckdb
    postgres:
      type: postgres
      host: "{{ env_var('PGHOST', '127.0.0.1') }}"
      port: "{{ env_var('PGPORT', '5432') | int }}"
      user: "{{ env_var('PGUSER', 'postgres') }}"
      password: "{{ env_var('PGPASSWORD', '') }}"
      dbname: "{{ env_var('PGDATABASE', 'postgres') }}"
      schema: "{{ env_var('FIXTURES_SCHEMA', 'warehouse_fixtures') }}"
    spark:
      type: spark
      method: session
      host: 127.0.0.1
      schema: warehouse_fixtures
      server_side_parameters:
        spark.driver.host: 127.0.0.1
        spark.sql.shuffle.partitions: "2"
        spark.ui.enabled: "false"
    trino:
      type: trino
      host: "{{ env_var('TRINO_HOST', '127.0.0.1') }}"
      port: "{{ env_var('TRINO_PORT', '8080') | int }}"
      user: "{{ env_var('TRINO_USER', 'dbt') }}"
      database: memory
      schema: "{{ env_var('FIXTURES_SCHEMA', 'warehouse_fixtures') }}"
    clickhouse:
      type: clickhouse
      driver: http
      host: "{{ env_var('CLICKHOUSE_HOST', '127.0.0.1') }}"
      port: "{{ env_var('CLICKHOUSE_PORT', '8123') | int }}"
      user: "{{ env_var('CLICKHOUSE_USER', 'default') }}"
      password: "{{ env_var('CLICKHOUSE_PASSWORD', '') }}"
      schema: "{{ env_var('FIXTURES_SCHEMA', 'warehouse_fixtures') }}"
