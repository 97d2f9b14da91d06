/**
 * When a table that takes a stream is re-synced from the live table, that load's `source_position` is this prefix and
 * the transactions that its snapshot saw. It is not a place from which the stream goes on.
 */
export const SNAPSHOT_PREFIX = 'snapshot ';
