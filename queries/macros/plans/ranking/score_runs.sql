{# From rows to runs: stretches of neighbouring scores that never split a tie. Two reads.

   The step `name` has for each run: the groups, low, high, excluded, the measures and the sums in `more`. For bads,
   goods and the sums named in `running` it also has cum_<sum> (this run and all riskier) and all_<sum>. A run whose
   low is NULL holds only rows that are left out, so every group has a run.

   A run is one distinct score, unless score_buckets() are given, or `pooling` lets goods that no bad separates share
   one. #}
{% macro runs(name, rows, sample, buckets=none, squares=false, more={}, running=[], pooling=false) %}
{% set plan = dict(
    buckets or sqlmetrics.score_buckets(reopen=none), squares=squares, more=more, running=['bads', 'goods'] + running
) %}
{% if pooling and sqlmetrics.engine().postgres_plans %}
{{ sqlmetrics.pooled_goods(name, rows, sample, plan) }}
{% elif plan.reopen is none and plan.beside is none and not sqlmetrics.engine().distributed %}
{{ sqlmetrics.grouped_runs(name, rows, sample, plan) }}
{% elif sqlmetrics.engine().own_plans %}
{{ sqlmetrics.pivoted_scores(name, rows, sample, plan) }}
{{ sqlmetrics.reopened_runs(name, sample, plan) }}
{% elif sqlmetrics.engine().postgres_plans %}
{{ sqlmetrics.bucketed_scores(name, rows, sample, plan) }}
{{ sqlmetrics.reopened_runs(name, sample, plan) }}
{% else %}
{{ sqlmetrics.bucketed_scores(name, rows, sample, plan) }}
{{ sqlmetrics.portable_runs(name, sample, plan) }}
{% endif %}
{% endmacro %}


{# For runs(): a run is a whole bucket of scores, or one score inside a bucket that is reopened.
     reopen       the condition, or none to reopen all. It sees the columns of a run, and n, cum_n and all_n
     bits         about how many binary digits of a score make a bucket
     group_bits   the same with groups, for the portable plan, which cannot see how large they are
     narrow       the buckets to reopen lie close together, so that their range will filter the second read
     beside       a step with a row for each group
     carried      its columns that the condition sees. They reach the runs too #}
{% macro score_buckets(reopen, bits=10, group_bits=none, narrow=false, beside=none, carried=[]) %}
    {{ return({
        'reopen': reopen,
        'bits': bits,
        'group_bits': group_bits or bits,
        'narrow': narrow,
        'beside': beside,
        'carried': carried,
    }) }}
{% endmacro %}


{% macro run_sums(sample, plan, unguarded=false) %}
    {% set measures = sqlmetrics.measures(sample, squares=plan.squares, unguarded=unguarded) %}
    {{ return(dict(measures, excluded='count(*) - count(sm_bad)', **plan.more)) }}
{% endmacro %}


{# All that counts in a run or, with the prefix all_, in its group. #}
{% macro run_mass(sample, prefix='') -%}
    {% if sample.applicants %}{{ prefix }}applicants{% else %}{{ prefix }}bads + {{ prefix }}goods{% endif %}
{%- endmacro %}


{% macro running_measure(sample, column, keys, order) -%}
    {%- set whole = not sample.weight and column in ['applicants', 'bads', 'goods'] -%}
    {{ sqlmetrics.running_sum(column, keys, order, whole=whole) }}
{%- endmacro %}


{# The keys within which a window may run over runs: a group's runs are too many for one task of a cluster. #}
{% macro neighbours(sample) %}
    {{ return(sample.groups + (['sm_slice'] if sqlmetrics.engine().distributed else [])) }}
{% endmacro %}


{# The partitions in which to search runs for a group's best, finest first. #}
{% macro search_levels(sample) %}
    {% set finer = [sqlmetrics.neighbours(sample)] if sqlmetrics.engine().distributed else [] %}
    {{ return(finer + [sample.groups]) }}
{% endmacro %}


{# A row's bucket. Rows that are left out share 0.1, which no rounding to a few binary digits gives. #}
{% macro score_bucket(value, bits) -%}
    CASE WHEN sm_bad IS NULL THEN 1e-1 ELSE {{ sqlmetrics.bucket(value, bits) }} END
{%- endmacro %}


{% macro bucketed_scores(name, rows, sample, plan) %}
{% set bits = plan.group_bits if sample.groups else plan.bits %}
{% set barrier = sqlmetrics.engine().barrier %}
{% if barrier %}
-- Each score as a double, once: a bucket's formula repeats it, and a decimal is slow to cast
{{ name }}_doubles AS {{ sqlmetrics.engine().inlined }}(
    SELECT *, {{ sqlmetrics.double('sm_score') }} AS sm_double
    FROM {{ rows }}{{ barrier }}
),
{% endif %}
-- Each row's bucket: its score to {{ bits }} binary digits, or 0.1 if it is left out
{{ name }}_bucketed AS {{ sqlmetrics.engine().inlined }}(
    SELECT *, {{ sqlmetrics.score_bucket('sm_double' if barrier else sqlmetrics.double('sm_score'), bits) }}
        AS sm_bucket
    FROM {{ name ~ '_doubles' if barrier else rows }}{{ barrier }}
),
{% endmacro %}


{# The first read, which the plans share: <name>_bucketed to <name>_marked. `sums` are those that it takes. #}
{% macro marked_buckets(name, sample, plan, sums) %}
{% set groups = sample.groups %}
{% set order = sqlmetrics.riskiest_first(sample, 'sm_bucket') %}
{% set choosing = plan.reopen is not none or plan.beside is not none %}
-- First read: the rows counted into buckets
{{ name }}_buckets AS (
    SELECT {{ sqlmetrics.leading(groups) }}sm_bucket,
        min(sm_score) AS low,
        max(sm_score) AS high,
        count(*) AS records,
        {% for column, sum in sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_bucketed
    GROUP BY {{ sqlmetrics.leading(groups) }}sm_bucket
),
-- What lies in each bucket and all riskier ones, and the totals
{{ name }}_{{ 'offsets' if choosing else 'marked' }} AS (
    SELECT *,
        {% for column in plan.running %}
        {{ sqlmetrics.running_measure(sample, column, groups, order) }} AS cum_{{ column }},
        sum({{ column }}) {{ sqlmetrics.over(groups) }} AS all_{{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_buckets
),
{% if choosing %}
-- The same for both classes together
{{ name }}_masses AS (
    SELECT o.*,
        bads + goods AS n,
        cum_bads + cum_goods AS cum_n,
        all_bads + all_goods AS all_n{{ ',' if plan.carried }}
        {% for column in plan.carried %}
        b.{{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_offsets AS o
    {% if plan.beside %}
    LEFT JOIN {{ plan.beside }} AS b ON {{ sqlmetrics.same_keys(groups, 'o', 'b') }}
    {% endif %}
),
-- The buckets in which an answer may lie, and which are read again score by score
{{ name }}_marked AS (
    SELECT *,
        {{ sqlmetrics.run_mass(sample) }} > 0 AND low < high
            AND coalesce({{ 'TRUE' if plan.reopen is none else plan.reopen }}, FALSE) AS reopen
    FROM {{ name }}_masses
),
{% endif %}
{% endmacro %}
