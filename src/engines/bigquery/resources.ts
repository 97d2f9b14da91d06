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
  /** Either of these restricts or masks the column for some readers. */
  policyTags?: { names?: string[] };
  dataPolicies?: object[];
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
  type?: string;
  creationTime?: string;
  lastModifiedTime?: string;
  numBytes?: string;
  streamingBuffer?: object;
  maxStaleness?: string;
  biglakeConfiguration?: object;
  schema?: { fields?: Field[] };
  timePartitioning?: { field?: string; type: string; expirationMs?: string };
  clustering?: { fields: string[] };
  labels?: Record<string, string>;
  expirationTime?: string;
}

export interface Job {
  jobReference: { location?: string };
  status: { state: string; errorResult?: ServiceError };
  statistics?: {
    query?: {
      statementType?: string;
      totalBytesProcessed?: string;
      totalBytesBilled?: string;
      referencedTables?: object[];
      schema?: { fields?: Field[] };
    };
    rowLevelSecurityStatistics?: { rowLevelSecurityApplied?: boolean };
  };
}

export interface Page {
  jobComplete?: boolean;
  schema?: { fields?: Field[] };
  rows?: RestRow[];
  pageToken?: string;
  numDmlAffectedRows?: string;
}
