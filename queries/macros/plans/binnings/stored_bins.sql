{# The step `name`: the rows of a stored_binning(), with a missing and an unseen row added where it has none.
   sm_feature, slot, bin, kind, lower, upper, value, type, sm_added (1 or 0), sm_by_meaning (1 or 0) and the payloads.
   `features` is its feature_list(). #}
{% macro stored_bins(name, stored, features) %}
{% if stored.in_hand and sqlmetrics.engine().own_plans and stored.fields | length > 100 and not stored.payloads %}
{{ sqlmetrics.packed_bins(name, stored) -}}
{% elif stored.in_hand %}
{{ sqlmetrics.written_bins(name, stored) -}}
{% elif 'reason' in stored.payloads %}
{{ sqlmetrics.checked_card_bins(name, stored, features) -}}
{% else %}
{{ sqlmetrics.checked_bins(name, stored, features) -}}
{% endif %}
{% endmacro %}


{% macro written_bins(name, stored) %}
{% set kinds = dict(kind='text', lower='number', upper='number', value='text', **stored.payloads) %}
{% set lines = [] %}
{% for field in stored.fields %}
    {% set about = [sqlmetrics.literal(field.stored.type or ''), 1 if field.stored.by_meaning else 0] %}
    {% for row in field.stored.rows %}
        {% set cells = [field.position, loop.index, row.bin] %}
        {% for column in kinds %}
            {% set cell = row.get(column) %}
            {% if cell is none %}
                {% do cells.append('NULL') %}
            {% elif cell is string and column != 'kind' %}
                {% do cells.append(sqlmetrics.literal(cell)) %}
            {% else %}
                {% do cells.append("'" ~ cell | string | replace('inf', 'Infinity') ~ "'") %}
            {% endif %}
        {% endfor %}
        {% do lines.append(cells + about + [1 if row.added else 0]) %}
    {% endfor %}
{% endfor %}
{% set columns = ['sm_feature', 'slot', 'bin'] + kinds | list + ['type', 'sm_by_meaning', 'sm_added'] %}
-- The stored binning, and a row for missing and for unseen values where it has none
{{ name }} AS {{ sqlmetrics.engine().once }}(
    SELECT sm_feature, slot, bin,
        nullif(type, '') AS type,
        sm_by_meaning, sm_added,
        {% for column, kind in kinds.items() %}
        {% set cast = sqlmetrics.double(column) if kind == 'number' else sqlmetrics.text(column) %}
        {{ cast }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ sqlmetrics.literal_table(columns, lines) }}
),
{% endmacro %}


{# DuckDB reads a large table from JSON ten times as fast as from VALUES. #}
{% macro packed_bins(name, stored) %}
{% set features = [] %}
{% for field in stored.fields %}
    {% do features.append(dict(field.stored, ranges=none)) %}
{% endfor %}
{% set row -%}
    {"bin": "BIGINT", "kind": "TEXT", "lower": "DOUBLE", "upper": "DOUBLE", "value": "TEXT", "added": "BOOLEAN"}
{%- endset %}
-- The stored binning, and a row for missing and for unseen values where it has none
{{ name }} AS MATERIALIZED (
    SELECT sm_feature, f.type,
        CAST(f.by_meaning AS INTEGER) AS sm_by_meaning,
        slot,
        r.* EXCLUDE (added),
        CAST(r.added AS INTEGER) AS sm_added
    FROM (
        SELECT sm_feature, f, unnest(f.rows) AS r, generate_subscripts(f.rows, 1) AS slot
        FROM (
            SELECT unnest(found) AS f, generate_subscripts(found, 1) AS sm_feature
            FROM (SELECT from_json(
                {{ sqlmetrics.literal(features | tojson) }},
                '[{"type": "TEXT", "by_meaning": "BOOLEAN", "rows": [{{ row }}]}]'
            ) AS found)
        )
    )
),
{% endmacro %}


{% macro kind_order(kinds) -%}
    CASE kind{% for kind in kinds %} WHEN '{{ kind }}' THEN {{ loop.index }}{% endfor %} END
{%- endmacro %}


{# Of two words that mean one number, such as 7 and 007, the shorter has the first slot and so takes that number. #}
{% macro slot_number(range_order, segments=[]) -%}
    CAST(row_number() OVER ({{ sqlmetrics.partition_by(['sm_feature'] + segments) }} ORDER BY
            {{ sqlmetrics.kind_order(sqlmetrics.bin_kinds()) }},
            {{ range_order }}, length(value), value) AS BIGINT)
{%- endmacro %}
