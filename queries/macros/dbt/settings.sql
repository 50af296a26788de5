{# A pre_hook for models that call a metric: settings that last until the transaction ends. Python applies them too. #}
{% macro settings() %}
    {{ return(adapter.dispatch('settings', 'sqlmetrics')() | trim) }}
{% endmacro %}


{% macro default__settings() %}
{% endmacro %}


{# The planner cannot see through steps and takes their rows for few, and compiling a long query never pays. The
   others make text, numbers and dates read and print the same in every session. #}
{% macro postgres__settings() %}
SET LOCAL jit = off;
SET LOCAL enable_nestloop = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL enable_sort = off;
SET LOCAL standard_conforming_strings = on;
SET LOCAL extra_float_digits = 3;
SET LOCAL timezone = 'UTC';
SET LOCAL datestyle = 'ISO';
SELECT set_config('work_mem', greatest(setting::bigint, 131072)::text, true) FROM pg_settings WHERE name = 'work_mem'
{% endmacro %}
