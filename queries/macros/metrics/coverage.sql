{# How much of the source a vendor knows: one row per group.

   A key's vendor records collapse to one before the join: its latest. If several are equally late and differ in a
   field, they disagree with the source on it. #}
{% macro coverage(
    source, vendor, key, label=none, by=none, fields=none, date=none, vendor_date=none, bad=none, good=none,
    weight=none, counts=false, where=none, types=none
) %}
{% set given = dict(
    source=source, vendor=vendor, key=key, label=label, by=by, fields=fields, date=date, vendor_date=vendor_date,
    bad=bad, good=good, weight=weight, counts=counts, where=where, types=types
) %}
{% set sample = sqlmetrics.sample(given) %}
{% set records = sqlmetrics.sample(given, 'vendor', by=none, label=none, weight=none) %}
{% set key = sqlmetrics.as_list(key) %}
{% set fields = sqlmetrics.as_list(fields) %}
{% set ids = sqlmetrics.numbered('sm_k', key) %}
{% set dated = date is not none %}
{% set outcome = 'sm_bad' if label else 'CAST(NULL AS INTEGER)' %}
{% set is_bad %}{{ outcome }} = 1{% endset %}
{% set hit %}records > 0 AND {{ outcome }} >= 0{% endset %}
{% set miss %}records IS NULL AND {{ outcome }} >= 0{% endset %}
{% set agreements -%}
    {% for field in fields %},
    agreement{{ loop.index }} AS {{ sqlmetrics.quote(sqlmetrics.column_name(field) ~ '_agreement') }}
    {%- endfor %}
{%- endset %}
{% call sqlmetrics.query('coverage', given) %}
{% if (date is none) != (vendor_date is none) %}
    {{ sqlmetrics.refuse('the age of a record needs two dates. Give both date and vendor_date.') }}
{% endif %}
{{ sqlmetrics.check_columns('key', key, 1, 32) }}
{{ sqlmetrics.check_columns('fields', fields, 0, 200) }}
{% for name, own, other, day, other_day in [
    ('sm_ours', sample, records, date, vendor_date),
    ('sm_theirs', records, sample, vendor_date, date),
] %}
{{ sqlmetrics.rows(name ~ '_rows', own, columns=key + fields + sqlmetrics.as_list(day)) }}
-- Their keys, fields and date, in a form that the other table shares
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(own.groups) }}
        {% for column in key %}
        {{ sqlmetrics.comparable_key('sm_x' ~ loop.index, column, own, other) }} AS sm_k{{ loop.index }},
        {% endfor %}
        {% for column in fields %}
        {% set value = 'sm_x' ~ (key | length + loop.index) %}
        {{ sqlmetrics.comparable_field(value, column, own, other) }} AS field{{ loop.index }},
        {% endfor %}
        {% if dated %}
        {% set value = 'sm_x' ~ ((key + fields) | length + 1) %}
        {{ sqlmetrics.comparable_time(value, day, own, sqlmetrics.type_of(other, other_day)) }} / 86400 AS day_number,
        {% endif %}
        {{ sqlmetrics.outcome_list(own) }}
    FROM {{ name }}_rows
),
{% endfor %}
{% if dated and fields %}
-- Whether a record is its key's latest
sm_dated AS (
    SELECT *,
        rank() {{ sqlmetrics.over(ids, 'day_number DESC NULLS LAST') }} = 1 AS latest
    FROM sm_theirs
),
{% endif %}
-- One row for each key that the vendor knows
sm_known AS (
    SELECT {{ sqlmetrics.leading(ids) }}
        count(*) AS records{{ ',' if dated or fields }}
        {% if dated %}
        max(day_number) AS day_number{{ ',' if fields }}
        {% endif %}
        {% for field in fields %}
        {% if dated %}
        min(CASE WHEN latest THEN field{{ loop.index }} END) AS first{{ loop.index }},
        max(CASE WHEN latest THEN field{{ loop.index }} END) AS last{{ loop.index }}{{ ',' if not loop.last }}
        {% else %}
        min(field{{ loop.index }}) AS first{{ loop.index }},
        max(field{{ loop.index }}) AS last{{ loop.index }}{{ ',' if not loop.last }}
        {% endif %}
        {% endfor %}
    FROM {{ 'sm_dated' if dated and fields else 'sm_theirs' }}{{ sqlmetrics.group_by(ids) }}
),
-- Each row of the source beside its key's records
sm_matches AS (
    SELECT {{ sqlmetrics.leading(sample.groups) }}v.records AS records,
        {{ 's.day_number - v.day_number' if dated else sqlmetrics.double('NULL') }} AS age,
        {% for field in fields %}
        {% set i = loop.index %}
        CASE
            WHEN field{{ i }} = first{{ i }} AND field{{ i }} = last{{ i }} THEN 1
            WHEN field{{ i }} IS NOT NULL AND first{{ i }} IS NOT NULL THEN 0
        END AS agrees{{ i }},
        {% endfor %}
        {{ 'nullif(sm_weight, 0)' if weight else sqlmetrics.double(1) }} AS mass,
        {{ sqlmetrics.outcome_list(sample) }}
    FROM sm_ours AS s
    LEFT JOIN sm_known AS v
        {% for id in ids %}
        {% set same = sqlmetrics.keys_match('s.' ~ id, 'v.' ~ id, column=key[loop.index0], own=sample, other=records) %}
        {{ 'ON' if loop.first else 'AND' }} {{ same }}
        {% endfor %}
),
{% call sqlmetrics.result(
    sample, 'The shares of the rows',
    columns=[
        'n', 'matched', 'match_rate', 'duplicate_rate', 'hit_bad_rate', 'miss_bad_rate', 'mean_age_days',
        'max_age_days', 'future_rate', 'excluded',
    ],
    counts=['n', 'matched'], more=agreements
) %}
    SELECT {{ sqlmetrics.leading(sample.groups) }}
        {{ sqlmetrics.guarded(sample, 'coalesce(sum(mass), 0)') }} AS n,
        coalesce(sum(CASE WHEN records > 0 THEN mass END), 0) AS matched,
        {{ sqlmetrics.mass_share('records > 0', 'TRUE') }} AS match_rate,
        {{ sqlmetrics.mass_share('records > 1', 'records > 0') }} AS duplicate_rate,
        {{ sqlmetrics.mass_share(is_bad, hit) }} AS hit_bad_rate,
        {{ sqlmetrics.mass_share(is_bad, miss) }} AS miss_bad_rate,
        sum(CASE WHEN age >= 0 THEN mass * age END) / sum(CASE WHEN age >= 0 THEN mass END) AS mean_age_days,
        max(CASE WHEN mass > 0 AND age >= 0 THEN age END) AS max_age_days,
        {{ sqlmetrics.mass_share('age < 0', 'age IS NOT NULL') }} AS future_rate,
        {% for field in fields %}
        {{ sqlmetrics.weighted_mean('agrees' ~ loop.index) }} AS agreement{{ loop.index }},
        {% endfor %}
        count(*) - count(mass) AS excluded
    FROM sm_matches{{ sqlmetrics.group_by(sample.groups) }}
{% endcall %}
{% endcall %}
{% endmacro %}


{# The share of `mass` for which `holds` is true, among the rows for which `among` is. #}
{% macro mass_share(holds, among) -%}
    sum(CASE WHEN {{ among }} AND {{ holds }} THEN mass ELSE 0 END)
            / nullif(sum(CASE WHEN {{ among }} THEN mass END), 0)
{%- endmacro %}
