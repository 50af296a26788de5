name: warehouse_fixtures
version: "0.1.0"
config-version: 2
profile: warehouse_fixtures

flags:
  require_generic_test_arguments_property: true
  send_anonymous_usage_stats: false

# The models to watch: each one's column, and what a higher value means
vars:
  scores: [pd, bureau_score]
  higher_is: [bad, good]

models:
  warehouse_fixtures:
    +materialized: table
    +pre-hook: "{{ sqlmetrics.settings() }}"

# ClickHouse needs more types than the others: it would load an empty cell as 0, and a fraction as a 32-bit float
seeds:
  warehouse_fixtures:
    expected:
      +column_types:
        expected: &number "{{ {'postgres': 'float8', 'clickhouse': 'Nullable(Float64)'}.get(target.type, 'double') }}"
    scorecard:
      +column_types:
        value: &text "{{ {'spark': 'string', 'clickhouse': 'Nullable(String)'}.get(target.type, 'varchar') }}"
        lower: *number
        upper: *number
    stored_binning:
      +column_types: {value: *text, lower: *number, upper: *number, woe: *number}
    raw_applications:
      +column_types:
        pd: *number
        age: "{{ 'Nullable(Int32)' if target.type == 'clickhouse' else 'integer' }}"
        opened: &date "{{ 'Nullable(Date32)' if target.type == 'clickhouse' else 'date' }}"
        defaulted: *date
