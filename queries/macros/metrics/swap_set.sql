{# Who a challenger lets in and keeps out, and what that earns: one row per group and challenger.
   The challenger approves as many as the champion, unless the aim is profit: then each has its own best cut-off. #}
{% macro swap_set(
    source, score, challengers, label, by=none, approval_rate=none, higher_is='bad', bad=none, good=none, weight=none,
    counts=false, where=none, special=none, grades=none, at=none, gain=none, loss=none, cost=none
) %}
{% set given = dict(
    source=source, score=score, challengers=challengers, label=label, by=by, approval_rate=approval_rate,
    higher_is=higher_is, bad=bad, good=good, weight=weight, counts=counts, where=where, special=special, grades=grades,
    at=at, gain=gain, loss=loss, cost=cost
) %}
{% set sample = sqlmetrics.sample(given) %}
{% set challengers = sqlmetrics.as_list(challengers) %}
{% set paired = sqlmetrics.paired(sample, challengers) %}
{% set champion = sqlmetrics.score_sample(sample, score, 1) %}
{% set applied = sqlmetrics.as_applicants(paired) %}
{% set keys = paired.groups %}
{% set inlined = sqlmetrics.engine().inlined %}
{% set money = sqlmetrics.has_money(given) %}
{% set for_profit = approval_rate is none and at is none and (gain is not none or loss is not none) %}
{% set rate = 0 if approval_rate is none else approval_rate %}
{% set amounts = ['sm_gain', 'sm_loss', 'sm_cost'] if money else [] %}
{% set carried = amounts + ([] if at is none else ['sm_at']) %}
{% set mass = 'sm_weight' if weight else sqlmetrics.double(1) %}
{% set cells = {
    'both_approve': 'champion_approves AND challenger_approves',
    'both_reject': 'NOT champion_approves AND NOT challenger_approves',
    'swap_in': 'NOT champion_approves AND challenger_approves',
    'swap_out': 'champion_approves AND NOT challenger_approves',
} %}
{% set counted = dict(cells, champion_approved='champion_approves', challenger_approved='challenger_approves') %}
{% set reads_agree -%}
    coalesce(abs(sum(applicants) - max(chosen_on))
        <= max(chosen_on) * {{ sqlmetrics.size_margin() }}, TRUE)
{%- endset %}
{% set money_figures %},
    profit, challenger_profit, profit_change, cost_per_approval, challenger_cost_per_approval, break_even_price
{%- endset %}
{% call sqlmetrics.query('swap_set', given) %}
{% if approval_rate is not none and at is not none %}
    {{ sqlmetrics.refuse('both approval_rate and at are given. Give one of them.') }}
{% endif %}
{{ sqlmetrics.check_range('approval_rate', rate, 0, 1) }}
{% set more %}

        {% if money %}
        {{ sqlmetrics.money_columns(given) }}
        {% endif %}
        {% if at is not none %}
        {% set value %}({{ score }}){% endset %}
        {{ sqlmetrics.as_risk(champion, sqlmetrics.typed_cutoff(champion, score, at, value)) }} AS sm_at,
        {% endif %}
{% endset %}
{{ sqlmetrics.pairs(sample, score, challengers, more=more, carried=carried) }}
{{ sqlmetrics.applicants(
    'sm_applicants', 'sm_pairs', sample,
    scored='sm_champion IS NOT NULL AND sm_challenger IS NOT NULL',
    kept=sample.groups + ['sm_model', 'sm_champion', 'sm_challenger'] + carried
) }}
{% if at is none %}
-- The rows with the champion's risk
sm_champion_rows AS {{ inlined }}(
    SELECT *, sm_champion AS sm_score
    FROM sm_applicants
),
{{ sqlmetrics.chosen_cutoff(
    'sm_old', 'sm_champion_rows', applied,
    rule='profit' if for_profit else 'ks' if approval_rate is none else 'approval_rate',
    target=sqlmetrics.number(rate), money=for_profit
) }}
{% endif %}
-- The champion's cut-off and approval rate
sm_targets AS (
    {% if at is none %}
    SELECT {{ sqlmetrics.leading(keys) }}
        cutoff AS champion_cutoff,
        approval_rate AS target
    FROM sm_old
    {% else %}
    SELECT {{ sqlmetrics.leading(keys) }}
        max(sm_at) AS champion_cutoff,
        sum(CASE WHEN sm_champion < sm_at THEN {{ mass }} ELSE 0 END) / nullif(sum({{ mass }}), 0) AS target
    FROM sm_applicants
    WHERE sm_bad IS NOT NULL{{ sqlmetrics.group_by(keys) }}
    {% endif %}
),
-- The rows with the challenger's risk
sm_challenger_rows AS {{ inlined }}(
    SELECT *, sm_challenger AS sm_score
    FROM sm_applicants
),
{{ sqlmetrics.chosen_cutoff(
    'sm_new', 'sm_challenger_rows', applied,
    rule='profit' if for_profit else 'nearest', target='target', money=for_profit,
    beside='sm_targets', carried=['champion_cutoff', 'target']
) }}
-- Last read: what each cut-off decides about each row
sm_decided AS {{ inlined }}(
    SELECT {{ sqlmetrics.spell('small', 'p') }}{{ sqlmetrics.leading(keys + amounts, 'r') }}
        {{ sqlmetrics.outcome_list(applied) }},
        champion_cutoff,
        p.cutoff AS challenger_cutoff,
        CASE WHEN target IS NOT NULL THEN p.n END AS chosen_on,
        coalesce(sm_champion < champion_cutoff, TRUE) AS champion_approves,
        coalesce(sm_challenger < p.cutoff, TRUE) AS challenger_approves
    FROM sm_applicants AS r
    LEFT JOIN sm_new AS p ON {{ sqlmetrics.same_keys(keys, 'r', 'p') }}
),
-- The rows counted by the two decisions
sm_cells AS (
    SELECT {{ sqlmetrics.leading(keys) }}champion_approves, challenger_approves,
        count(*) - count(sm_bad) AS excluded,
        max(champion_cutoff) AS champion_cutoff,
        max(challenger_cutoff) AS challenger_cutoff,
        max(chosen_on) AS chosen_on,
        {% for column, sum in sqlmetrics.measures(applied).items() %}
        {{ sum }} AS {{ column }}{{ ',' if money or not loop.last }}
        {% endfor %}
        {% if money %}
        {% set sums = sqlmetrics.money_sums(sample) %}
        {{ sums.margin }} AS margin,
        {{ sums.spent }} AS spent
        {% endif %}
    FROM sm_decided
    GROUP BY {{ sqlmetrics.leading(keys) }}champion_approves, challenger_approves
),
-- Side by side, provided that all reads saw the same rows
sm_sums AS (
    SELECT {{ sqlmetrics.leading(keys) }}
        sum(applicants) AS n,
        sum(bads) AS bads,
        sum(goods) AS goods,
        sum(excluded) AS excluded,
        {% if money %}
        sum(spent) AS spent,
        {% endif %}
        max(champion_cutoff) AS champion_cutoff,
        max(challenger_cutoff) AS challenger_cutoff,
        {% for cell, condition in counted.items() %}
        sum(CASE WHEN chosen_on IS NULL THEN NULL WHEN {{ condition }} THEN applicants ELSE 0 END) AS {{ cell }},
        {% if not cell.startswith('both') %}
        sum(CASE WHEN chosen_on IS NOT NULL AND {{ condition }} THEN bads END)
            / nullif(sum(CASE WHEN {{ condition }} THEN bads + goods END), 0)
            AS {{ cell }}_rate{{ ',' if money or not loop.last }}
        {% endif %}
        {% endfor %}
        {% if money %}
        sum(CASE WHEN chosen_on IS NULL THEN NULL WHEN champion_approves THEN margin ELSE 0 END) AS champion_margin,
        sum(CASE WHEN chosen_on IS NULL THEN NULL WHEN challenger_approves THEN margin ELSE 0 END) AS challenger_margin
        {% endif %}
    FROM sm_cells{{ sqlmetrics.group_by(keys) }}
    HAVING {{ sqlmetrics.same_rows(reads_agree, 'max(chosen_on)') }}
),
{% if for_profit %}
{% set roles = sqlmetrics.changed(paired, groups=keys + ['sm_role']) %}
-- A reversed score would only seem to approve all or nobody. So each row again, under each score
sm_roles AS {{ inlined }}(
    {{ sqlmetrics.both_roles('sm_pairs', keys + sqlmetrics.outcome_columns(sample)) }}
),
{% set buckets = sqlmetrics.score_buckets(sqlmetrics.direction_unsettled(roles.groups), bits=7) %}
{{ sqlmetrics.runs('sm_role_runs', 'sm_roles', roles, buckets=buckets, squares=true) }}
{{ sqlmetrics.figures('sm_role_figures', 'sm_role_runs', roles, wanted=[]) }}
-- The lower of the two AUCs
sm_directions AS (
    SELECT {{ sqlmetrics.leading(keys) }}min(auc) AS lowest_auc
    FROM sm_role_figures{{ sqlmetrics.group_by(keys) }}
),
{% endif %}
-- The rates, for each challenger by name
sm_rates AS (
    SELECT {{ sqlmetrics.taken(sample.groups, 'f') }}m.sm_model AS sm_model,
        model AS challenger,
        coalesce(n, 0) AS n,
        bads, goods,
        coalesce(excluded, 0) AS excluded,
        {% if at is none %}
        {{ sqlmetrics.as_risk(champion, 'champion_cutoff') }} AS cutoff,
        {% else %}
        {{ sqlmetrics.cutoff_number(champion, score, at) }} AS cutoff,
        {% endif %}
        challenger_cutoff * sm_sign + 0 AS challenger_cutoff,
        {{ cells | join(', ') }},
        {% if for_profit %}
        lowest_auc,
        {% endif %}
        swap_in_rate AS swap_in_bad_rate,
        swap_out_rate AS swap_out_bad_rate,
        {% for role, prefix in [('champion', ''), ('challenger', 'challenger_')] %}
        {{ role }}_approved / nullif(n, 0) AS {{ prefix }}approval_rate,
        {{ role }}_approved_rate AS {{ prefix }}approved_bad_rate{{ ',' if money or not loop.last }}
        {% if money %}
        CASE WHEN bads + goods > 0 THEN {{ role }}_margin - spent END AS {{ prefix }}profit,
        spent / nullif({{ role }}_approved, 0) AS {{ prefix }}cost_per_approval,
        {% endif %}
        {% endfor %}
        {% if money %}
        CASE WHEN bads + goods > 0 THEN challenger_margin - champion_margin END AS profit_change
        {% endif %}
    FROM {{ sqlmetrics.each_model(paired, 'sm_sums') }}
    {% if for_profit %}
    LEFT JOIN sm_directions AS d ON {{ sqlmetrics.same_keys(keys, 'f', 'd') }}
    {% endif %}
),
{% call sqlmetrics.result(
    sample, 'With a note on anything odd',
    columns=[
        'challenger', 'n', 'excluded', 'cutoff', 'challenger_cutoff', 'approval_rate', 'challenger_approval_rate',
        'both_approve', 'both_reject', 'swap_in', 'swap_in_bad_rate', 'swap_out', 'swap_out_bad_rate',
        'approved_bad_rate', 'challenger_approved_bad_rate', 'bad_rate_change', 'note', 'outcome_share',
    ],
    order=['sm_model'], counts=['n'] + cells | list, more=money_figures if money else '',
    shown={
        'cutoff': sqlmetrics.shown_cutoff('cutoff', sqlmetrics.score_grades(champion, score)),
        'challenger_cutoff': sqlmetrics.shown_challenger_cutoff(sample, challengers),
    }
) %}
    SELECT *,
        challenger_approved_bad_rate - approved_bad_rate AS bad_rate_change,
        least(bads + goods, n) / nullif(n, 0) AS outcome_share,
        {% if money %}
        profit_change / nullif(n, 0) AS break_even_price,
        {% endif %}
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN bads + goods = 0 THEN 'no outcomes'
            WHEN bads = 0 OR goods = 0 THEN 'one class'
            WHEN approval_rate IS NULL THEN 'no separation'
            {% if for_profit %}
            WHEN lowest_auc < 0.5 - {{ sqlmetrics.tie_margin() }} THEN 'reversed'
            {% else %}
            WHEN approved_bad_rate > bads / (bads + goods) + {{ sqlmetrics.tie_margin() }}
                OR challenger_approved_bad_rate > bads / (bads + goods) + {{ sqlmetrics.tie_margin() }}
                THEN 'reversed'
            {% endif %}
        END AS note
    FROM sm_rates
{% endcall %}
{% endcall %}
{% endmacro %}


{# Each challenger's shown_cutoff(). #}
{% macro shown_challenger_cutoff(sample, challengers) -%}
    {%- set numbered = [] -%}
    {%- for column in challengers -%}
        {%- set score = sqlmetrics.column_sql(column) -%}
        {%- set grades = sqlmetrics.score_grades(sqlmetrics.score_sample(sample, score, loop.index + 1), score) -%}
        {%- if sqlmetrics.are_numbers(grades) -%}
            {%- set shown = sqlmetrics.shown_cutoff('challenger_cutoff', grades) -%}
            {%- do numbered.append({'model': loop.index, 'sql': shown}) -%}
        {%- endif -%}
    {%- endfor -%}
    {%- if numbered -%}
        CASE sm_model
            {% for one in numbered %}
            WHEN {{ one.model }} THEN {{ one.sql }}
            {% endfor %}
            ELSE challenger_cutoff
        END
    {%- else -%}
        challenger_cutoff
    {%- endif -%}
{%- endmacro %}
