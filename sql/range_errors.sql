-- Bad options and arguments for range loads.
CREATE SCHEMA range_errors;
SET search_path = range_errors, incremental_load;
SET client_min_messages = warning;
CREATE TABLE src (id int PRIMARY KEY, at timestamp, word text, place point);
CREATE TABLE rounded (id int PRIMARY KEY, at timestamp(0), word text, place point);

SELECT FROM create_load('t', 'TABLE src', watermark_column => 'at', window_column => 'at');
SELECT FROM create_load('t', 'TABLE src', overlap => '1 day');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'at', lookback => '1 day');
SELECT FROM create_load('t', 'TABLE src', window_column => 'at');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'nowhere');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'place');
SELECT FROM create_load('t', 'TABLE src', window_column => 'id', lookback => '1 day');
SELECT FROM create_load('t', 'TABLE src', window_column => 'at', lookback => '-1 day');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'at', overlap => '-1 hour');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'at', overlap => 3);
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'at', overlap => '9000 years');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'id', overlap => -5);
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'id', overlap => 'NaN');
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'id', overlap => $$3 days'$$);
SELECT FROM create_load('t', 'TABLE src', watermark_column => 'word', overlap => '1');
SELECT FROM create_load('t', 'SELECT at FROM src', watermark_column => 'at');
SELECT FROM create_load('rounded', 'TABLE src', watermark_column => 'at');
SELECT to_regclass('t') IS NULL AS nothing_was_made;

SELECT FROM create_load('tracked', 'TABLE src');
SELECT FROM run('tracked', since => '2024-01-01');
SELECT FROM create_load('rounded', 'TABLE src', watermark_column => 'id');
SELECT FROM run('rounded', since => 'last week');
SELECT FROM run('rounded', since => 1, reload => true);
SELECT FROM run('rounded', driver => 'SELECT localtimestamp AS at');

DROP SCHEMA range_errors CASCADE;
