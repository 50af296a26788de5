{# What follows from a cut-off, and which cut-off a rule picks. #}

{# Some policy_figure()s, to continue a select list. #}
{% macro policy_columns(columns) -%}
    {%- for column in columns %},
        {{ sqlmetrics.policy_figure(column) }} AS {{ column }}
    {%- endfor -%}
{%- endmacro %}


{# A figure of rejecting a run and all riskier ones, from its cum_ and all_ sums. n counts those with an outcome. #}
{% macro policy_figure(name) -%}
    {%- set all_n, cum_n = '(all_bads + all_goods)', '(cum_bads + cum_goods)' -%}
    {%- set approved %}({{ all_n }} - {{ cum_n }}){% endset -%}
    {%- set any_approved %}{{ approved }} > {{ sqlmetrics.rounding_of(all_n) }}{% endset -%}
    {%- set admitted = '(all_applicants - cum_applicants)' -%}
    {%- set any_admitted %}{{ admitted }} > {{ sqlmetrics.rounding_of('all_applicants') }}{% endset -%}
    {%- if name == 'cum_share' -%}
        {{ cum_n }} / nullif({{ all_n }}, 0)
    {%- elif name == 'cum_bad_share' -%}
        cum_bads / nullif(all_bads, 0)
    {%- elif name == 'cum_good_share' -%}
        cum_goods / nullif(all_goods, 0)
    {%- elif name == 'gap' -%}
        {{ sqlmetrics.gap() }}
    {%- elif name == 'precision' -%}
        cum_bads / nullif({{ cum_n }}, 0)
    {%- elif name == 'approval_rate' -%}
        CASE WHEN {{ any_admitted }}
            THEN {{ admitted }} / all_applicants
            WHEN all_applicants > 0 THEN 0 END
    {%- elif name == 'approved_bad_rate' -%}
        CASE WHEN {{ any_approved }} THEN CASE WHEN {{ sqlmetrics.approves_at_most('0') }}
            THEN 0 ELSE least((all_bads - cum_bads) / {{ approved }}, 1) END END
    {%- elif name == 'profit' -%}
        CASE WHEN {{ any_approved }}
            THEN all_margin - cum_margin
            WHEN {{ all_n }} > 0 THEN 0 END - all_spent
    {%- elif name == 'cost_per_approval' -%}
        CASE WHEN {{ any_admitted }}
            THEN all_spent / {{ admitted }} END
    {%- endif -%}
{%- endmacro %}


{# Whether a cut-off approves at most so many `bads`. They are a difference of large sums, and carry their rounding. #}
{% macro approves_at_most(bads) -%}
    all_bads - cum_bads <= {{ bads }} + {{ sqlmetrics.rounding_of('all_bads') }}
{%- endmacro %}


{% macro meets_bad_rate(target, approved) -%}
    {%- set allowed %}({{ target }} + {{ sqlmetrics.tie_margin() }}) * ({{ approved }}){% endset -%}
    {{ sqlmetrics.approves_at_most(allowed) }}
{%- endmacro %}


{# Whether the cut-off of most profit can lie inside a bucket. #}
{% macro holds_profit(keys) -%}
    upside - cum_margin >= greatest(max(-cum_margin) {{ sqlmetrics.over(keys) }}, 0)
            - 2 * {{ sqlmetrics.tie_margin() }} * (2 * all_upside - all_margin)
{%- endmacro %}


{# For the rules of chosen_cutoff(): whether the answer can lie inside a bucket. #}
{% macro holds_choice(sample, rule, target, money) -%}
    {%- set margin = sqlmetrics.size_margin() -%}
    {%- if rule == 'ks' -%}
        {{ sqlmetrics.holds_ks(sample.groups) }}
    {%- elif money and rule == 'profit' -%}
        {{ sqlmetrics.holds_profit(sample.groups) }}
    {%- elif rule == 'at' -%}
        {{ target }} BETWEEN {{ sqlmetrics.double('low') }} AND {{ sqlmetrics.double('high') }}
    {%- elif rule == 'bad_rate' -%}
        {{ sqlmetrics.meets_bad_rate(target, 'all_n - cum_n + goods') }}
            AND cum_n <= min(CASE
                WHEN {{ sqlmetrics.meets_bad_rate(target, 'all_n - cum_n') }}
                    OR all_n - cum_n < {{ sqlmetrics.rounding_of('all_n') }}
                THEN cum_n
            END) {{ sqlmetrics.over(sample.groups) }}
    {%- else -%}
        {{ target }} BETWEEN 1 - cum_applicants / nullif(all_applicants, 0) - {{ margin }}
            AND 1 - (cum_applicants - applicants) / nullif(all_applicants, 0) + {{ margin }}
    {%- endif -%}
{%- endmacro %}


{# For the same rules: how good a cut-off is, on a scale of about 1, or NULL if it will not do. #}
{% macro merit(sample, rule, target, money) -%}
    {%- set margin = sqlmetrics.tie_margin() -%}
    {%- if rule == 'ks' -%}
        CASE WHEN gap > {{ margin }} THEN gap END
    {%- elif money and rule == 'profit' -%}
        CASE WHEN stakes > 0 THEN forgone / -stakes WHEN bads + goods > 0 THEN 0 END
    {%- elif rule == 'at' -%}
        CASE WHEN coalesce(cutoff {{ '>=' if sample.higher_is == 'bad' else '<=' }} {{ target }}, TRUE)
            THEN -approval_rate END
    {%- elif rule == 'bad_rate' -%}
        CASE WHEN approved_bad_rate IS NOT NULL AND safe_enough THEN approval_rate END
    {%- elif rule == 'nearest' -%}
        -abs(approval_rate - {{ target }})
    {%- else -%}
        CASE WHEN approval_rate >= {{ target }} - {{ margin }} THEN -approval_rate END
    {%- endif -%}
{%- endmacro %}


{# The step `name`: for each group, the cut-off that `rule` picks among the applicants() of `rows`. Two reads.

   'ks'             the KS point
   'approval_rate'  the strictest that approves at least `target`
   'nearest'        the one whose approval rate is nearest to `target`
   'bad_rate'       the most generous whose approved bad rate is at most `target`
   'profit'         the one of most profit
   'at'             the safest score that the cut-off `target` rejects

   Among equals, the one that rejects fewest wins, and rejecting nobody is a choice too: cutoff is then NULL. The
   columns are n (the applicants), bads, goods, excluded, cutoff, approval_rate, approved_bad_rate, precision,
   cum_bad_share and cum_good_share; all from cutoff on are NULL if no cut-off will do. With `money`, the rows have
   money_columns(), and profit and cost_per_approval are added. `target` is SQL, and may read the `carried` columns of
   `beside` (see runs()), which come out too. #}
{% macro chosen_cutoff(name, rows, sample, rule, target='NULL', money=false, beside=none, carried=[]) %}
{% set groups = sample.groups %}
{% set figures = ['approval_rate', 'approved_bad_rate', 'precision', 'cum_bad_share', 'cum_good_share']
    + (['profit', 'cost_per_approval'] if money else []) %}
{% set keys = sqlmetrics.neighbours(sample) + carried %}
{{ sqlmetrics.money_runs(name ~ '_runs', rows, sample, money=money,
    reopen=sqlmetrics.holds_choice(sample, rule, target, money), beside=beside, carried=carried, narrow=true) }}
-- The cut-offs to choose from: each run, and rejecting nobody
{{ name }}_options AS (
    SELECT {{ sqlmetrics.leading(keys) }}low, all_applicants, all_bads, all_goods, all_excluded,
        {% if money %}
        all_margin, all_upside, all_spent,
        {% endif %}
        CASE WHEN i = 1 THEN {{ sqlmetrics.run_cutoff(sample) }} END AS cutoff,
        {% for column in ['applicants', 'bads', 'goods'] + (['margin'] if money else []) %}
        CASE WHEN i = 1 AND low IS NOT NULL
            THEN cum_{{ column }} ELSE 0 END AS cum_{{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_runs
    CROSS JOIN {{ sqlmetrics.spell('series', 2) }} AS choices
),
-- What each rejects and approves
{{ name }}_policies AS (
    SELECT {{ sqlmetrics.leading(keys) }}all_applicants AS n,
        all_bads AS bads,
        all_goods AS goods,
        all_excluded AS excluded,
        low, cutoff,
        {% if money %}
        cum_margin AS forgone,
        2 * all_upside - all_margin AS stakes,
        {% endif %}
        {% if rule == 'bad_rate' %}
        {{ sqlmetrics.meets_bad_rate(target, 'all_bads + all_goods - (cum_bads + cum_goods)') }} AS safe_enough,
        {% endif %}
        {% for column in figures %}
        {{ sqlmetrics.policy_figure(column) }} AS {{ column }},
        {% endfor %}
        {{ sqlmetrics.gap() }} AS gap
    FROM {{ name }}_options
),
-- How well each meets the aim
{{ name }}_merits AS (
    SELECT *, {{ sqlmetrics.merit(sample, rule, target, money) }} AS merit
    FROM {{ name }}_policies
),
{% for level in sqlmetrics.search_levels(sample) %}
{% set unit = 'group' if loop.last else 'slice' %}
{% set best_first -%}
    CASE WHEN merit >= {{ unit }}_peak - {{ sqlmetrics.tie_margin() }} THEN 0 ELSE 1 END,
            approval_rate DESC, {{ sqlmetrics.riskiest_first(sample, 'cutoff') }} NULLS FIRST
{%- endset %}
-- The highest merit in each {{ unit }}
{{ name }}_{{ unit }}_peaks AS (
    SELECT *, max(merit) {{ sqlmetrics.over(level) }} AS {{ unit }}_peak
    {% if loop.first %}
    FROM {{ name }}_merits
    {% else %}
    FROM {{ name }}_slice_choices
    WHERE slice_choice = 1
    {% endif %}
),
-- Of the best in each {{ unit }}, the one that rejects fewest comes first
{{ name }}_{{ unit }}_choices AS (
    SELECT *,
        row_number() {{ sqlmetrics.over(level, best_first) }} AS {{ unit }}_choice
    FROM {{ name }}_{{ unit }}_peaks
),
{% endfor %}
-- The chosen cut-off of each group
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(groups + carried) }}coalesce(max(n), 0) AS n,
        coalesce(max(bads), 0) AS bads,
        coalesce(max(goods), 0) AS goods,
        coalesce(max(excluded), 0) AS excluded,
        {% for column in ['cutoff'] + figures %}
        max(CASE WHEN merit IS NOT NULL THEN {{ column }} END) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_group_choices
    WHERE group_choice = 1{{ sqlmetrics.group_by(groups + carried) }}
),
{% endmacro %}
