{# The step `name`: the `sums` of `rows` by the groups and the bins of two features, sm_x1 and sm_x2. For the first it
   has row_bin, row_label, row_lower and row_upper, and for the second the same with column_.

   Bins are cut on all rows, with or without an outcome. They are used twice: to place the rows, and to name the cells.
   An engine that plans a step again at each use thus reads the data five times, and others three times. #}
{% macro crossed_counts(name, rows, sample, rules, sums) %}
{% set groups, inlined = sample.groups, sqlmetrics.engine().inlined %}
{% set bins, features = name ~ '_bins', name ~ '_features' %}
{% set stored = none if rules.binning is none
    else sqlmetrics.stored_binning(rules.binning, sample, rules.features, rules.categorical, bins=rules.bins) %}
{% set fields = sqlmetrics.fields(
    sample, rules.features, rules.categorical, stored={} if stored is none else stored.features
) %}
{% set base = {'rows': name ~ '_unlabelled', 'sample': sqlmetrics.changed(sample, label=none, by=[], groups=[])} %}
{% set recuts = sqlmetrics.recuts(rules, stored) %}
{% set adapts = fields | selectattr('holds', 'none') | list | length > 0 %}
{% set how = sqlmetrics.lookup_needs(fields, alike=false) if adapts or recuts
    else sqlmetrics.counting_needs([{'fields': fields}], rules, stored, segments=[]) %}
{% set in_bin = sqlmetrics.over(['sm_feature', 'bin']) %}
{% set in_order = sqlmetrics.over(['sm_feature', 'bin'], 'slot') %}
{% set about = ['bin', 'label', 'lower', 'upper'] %}
{{ sqlmetrics.feature_list(features, rows, fields) }}
{% if stored is none or recuts %}
-- The rows without their outcomes
{{ base.rows }} AS {{ inlined }}(
    SELECT sm_x1, sm_x2, {{ 'sm_weight, ' if sample.weight }}sm_bad * 0 AS sm_bad
    FROM {{ rows }}
),
{% endif %}
{% if stored is none %}
{{ sqlmetrics.fitted_bins(
    bins, base.rows, base.sample, rules=rules, fields=fields, features=features, unguarded=true
) }}
{% elif recuts %}
{{ sqlmetrics.recut_bins(bins, base, rules, stored=stored, features=features) }}
{% else %}
{{ sqlmetrics.stored_bins(bins, stored, features) }}
{% endif %}
{{ sqlmetrics.typed_bins(name ~ '_typed', bins, features, how) }}
-- One row, with each feature's bins as arrays
{{ name }}_lookups AS (
    SELECT
        {{ sqlmetrics.lookup_columns(how, 'sm_feature = 1', 1) }},
        {{ sqlmetrics.lookup_columns(how, 'sm_feature = 2', 2) }}
    FROM {{ name }}_typed
),
-- Each row's two slots: its rows in the binning
{{ name }}_placed AS {{ inlined }}(
    SELECT r.*,
        {% for field in fields %}
        {% set value = 'sm_x' ~ field.position %}
        {% if adapts %}
        {{ sqlmetrics.stored_slot(field, value, stored=false) }}
        {% elif field.worded %}
        {{ sqlmetrics.slot_of_text(sqlmetrics.feature_text(field, value), how, field.position) }}
        {% else %}
        {{ sqlmetrics.slot_of_number(sqlmetrics.feature_number(field, value), how, field.position) }}
        {% endif %}
            AS sm_slot{{ field.position }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ rows }} AS r
    CROSS JOIN {{ name }}_lookups
),
-- The sums for each pair of slots
{{ name }}_tallies AS (
    SELECT {{ sqlmetrics.leading(groups) }}sm_slot1, sm_slot2,
        {% for column, sum in sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_placed{{ sqlmetrics.group_by(groups + ['sm_slot1', 'sm_slot2']) }}
),
-- Each slot's label
{{ name }}_labels AS (
    SELECT sm_feature, slot, bin, kind, lower, upper,
        {{ sqlmetrics.bin_label() }} AS sm_label
    FROM {{ bins }}
),
-- Each slot with the labels of the two that follow it in its bin
{{ name }}_listed AS (
    SELECT *,
        row_number() {{ in_order }} AS sm_place,
        sm_label || coalesce(' | ' || {{ sqlmetrics.lead('sm_label') }} {{ in_order }}, '')
            || coalesce(' | ' || {{ sqlmetrics.lead('sm_label', 2) }} {{ in_order }}, '')
            || CASE WHEN count(*) {{ in_bin }} > 3 THEN ' | ...' ELSE '' END AS sm_labels
    FROM {{ name }}_labels
),
-- Each slot's bin
{{ name }}_slots AS (
    SELECT sm_feature, slot,
        CAST(dense_rank() {{ sqlmetrics.over(['sm_feature'], 'bin') }} AS BIGINT) AS sm_bin,
        max(CASE WHEN sm_place = 1 THEN sm_labels END) {{ in_bin }} AS sm_label,
        {% for bound, end in [('lower', 'min'), ('upper', 'max')] %}
        CASE WHEN count({{ bound }}) {{ in_bin }} = count(CASE WHEN kind = 'range' THEN 1 END) {{ in_bin }}
            THEN {{ end }}({{ bound }}) {{ in_bin }}
        END AS sm_{{ bound }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_listed
),
-- Each pair of slots with its two bins
{{ name }}_described AS (
    SELECT {{ sqlmetrics.leading(groups) }}
        {% for column in about %}
        max(CASE WHEN i = 1 THEN sm_{{ column }} END) AS row_{{ column }},
        max(CASE WHEN i = 2 THEN sm_{{ column }} END) AS column_{{ column }},
        {% endfor %}
        {% for column in sums %}
        max({{ column }}) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_tallies AS t
    CROSS JOIN {{ sqlmetrics.spell('series', 2) }} AS axes
    JOIN {{ name }}_slots AS s ON sm_feature = i AND slot = CASE i WHEN 1 THEN sm_slot1 ELSE sm_slot2 END
    GROUP BY {{ sqlmetrics.leading(groups) }}sm_slot1, sm_slot2
),
-- The sums for each pair of bins
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(groups) }}row_bin, column_bin,
        {% for column in about[1:] %}
        max(row_{{ column }}) AS row_{{ column }},
        max(column_{{ column }}) AS column_{{ column }},
        {% endfor %}
        {{ sqlmetrics.summed(sums) }}
    FROM {{ name }}_described{{ sqlmetrics.group_by(groups + ['row_bin', 'column_bin']) }}
),
{% endmacro %}
