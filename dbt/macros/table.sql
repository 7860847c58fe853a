{# What a model's table holds beyond its query, and so whether it may be built anew. #}

{# Whether the table can hold values that the query cannot give again. #}
{% macro accumulates(options) %}
  {{ return(options.get('frozen_where') or options.get('keep_columns')
      or options.get('stamp_column') or options.get('version_column')
      or options.get('watermark_column') or options.get('window_column')
      or incremental_load.option_word(options, 'history') not in ['', 'none']
      or incremental_load.option_word(options, 'on_missing') not in ['', 'delete']
      or incremental_load.option_word(options, 'on_change') not in ['', 'update']) }}
{% endmacro %}


{# Whether the relation is kept. --full-refresh starts anew only where that loses nothing. #}
{% macro table_stays(existing, options) %}
  {% if not existing or not existing.is_table %}
    {{ return(false) }}
  {% elif not should_full_refresh() or incremental_load.accumulates(options) %}
    {{ return(true) }}
  {% endif %}
  {% set is_changed = incremental_load.column_differences(existing, options)
      | rejectattr('change', 'equalto', 'none') | list %}
  {{ return(not is_changed and not config.get('contract').enforced) }}
{% endmacro %}


{% macro history_of(relation) %}
  {{ return(relation.incorporate(path={'identifier': relation.identifier ~ '_history'})) }}
{% endmacro %}


{# Another materialization renames the table before it drops it, and the history table follows. #}
{% macro take_back_history(relation, options) %}
  {% if incremental_load.option_word(options, 'history') == 'table' %}
    {% set history = incremental_load.history_of(relation) %}
    {% set left_behind = adapter.get_relation(relation.database, relation.schema,
        make_backup_relation(relation, 'table').identifier ~ '_history') %}
    {% if left_behind and not load_cached_relation(history) %}
      {% do adapter.rename_relation(left_behind, history) %}
    {% endif %}
  {% endif %}
{% endmacro %}
