import type pg from 'pg';
import { addressOf } from './connections/address.ts';
import { connect } from './connections/connect.ts';
import { failure } from './connections/failures.ts';
import { plainType } from './values.ts';

/** What a reader of PostgreSQL's log borrows from this engine: its connections, its errors and its types. */
export function driverFor(url: string) {
  const address = addressOf(url);
  return {
    connect: (more?: pg.ClientConfig) => connect(address, more),
    failure: (cause: unknown) => failure(cause, address.place),
    plainType,
  };
}
