{{ config(
    materialized='table' if target.type == 'spark' else 'incremental',
    unique_key=['month', 'product', 'score'],
    incremental_strategy='delete+insert' if target.type in ['clickhouse', 'duckdb', 'postgres'] else 'merge',
) }}

{% set key %}product || CAST(month AS {{ dbt.type_string() }}){% endset %}
{% set due %}
    month <= {{ dbt.dateadd('month', -13, 'as_of') }}
    {% if is_incremental() %}
    AND (
        month > (SELECT {{ dbt.dateadd('month', -6, 'max(month)') }} FROM {{ this }})
        {% for score in var('scores') %}
        OR {{ key }} NOT IN (SELECT {{ key }} FROM {{ this }} WHERE score = '{{ score }}')
        {% endfor %}
    )
    {% endif %}
{% endset %}

{{ sqlmetrics.performance(
    ref('applications'), score=var('scores'), higher_is=var('higher_is'), label='bad', by=['month', 'product'],
    where=due
) }}
