// The members of the REST API's resources that we read.
import type { ServiceError } from './failures.ts';

export interface Field {
  name: string;
  type: string;
  mode?: string;
  fields?: Field[];
  precision?: string;
  scale?: string;
  description?: string;
  collation?: string;
}

export interface RestRow {
  f: { v: unknown }[];
}

export interface DatasetSettings {
  location: string;
  defaultTableExpirationMs?: string;
  defaultPartitionExpirationMs?: string;
  defaultCollation?: string;
}

export interface Table {
  schema?: { fields?: Field[] };
  timePartitioning?: { field?: string; type: string };
  clustering?: { fields: string[] };
  labels?: Record<string, string>;
  expirationTime?: string;
}

export interface Job {
  status: { state: string; errorResult?: ServiceError };
  statistics?: {
    query?: { statementType?: string; totalBytesBilled?: string; schema?: { fields?: Field[] } };
  };
}

export interface Page {
  jobComplete?: boolean;
  schema?: { fields?: Field[] };
  rows?: RestRow[];
  pageToken?: string;
  numDmlAffectedRows?: string;
}
