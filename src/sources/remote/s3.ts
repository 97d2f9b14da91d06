/** Objects in S3, or in any store that speaks its protocol. The SDK finds the credentials, and retries its requests. */
import { addAbortSignal, type Readable } from 'node:stream';
import type * as Sdk from '@aws-sdk/client-s3';
import picomatch from 'picomatch';
import { messageOf, RirekiError, required } from '../../model/errors.ts';
import { optionalPackage } from '../../system/optional.ts';
import { retrying } from '../../system/retry.ts';
import { asOfIn } from '../files/as-of.ts';
import { type FoundFile, isMarker, PATTERN_MARK } from '../files/index.ts';
import { downloadSource } from './download.ts';
import type { Search } from './index.ts';
import { asOfAt, inOrder } from './versions.ts';

/** Later releases of the SDK need Node 22. */
const SDK_VERSIONS = '3.1194';
const SILENCE_MILLISECONDS = 60_000;
const DOWNLOAD_ATTEMPTS = 3;

/** An object or one of its versions, as a listing describes it. */
type Entry = Pick<Sdk.ObjectVersion, 'Key' | 'ETag' | 'LastModified' | 'VersionId'>;

/** The body of a response stopped before its end. The SDK retries only until the response begins. */
class CutShort extends Error {}

function failure(name: string, permission: string, cause: unknown): RirekiError {
  if (cause instanceof RirekiError) return cause;
  const { name: code, $metadata } = cause as Partial<Sdk.S3ServiceException>;
  const status = $metadata?.httpStatusCode;
  // The SDK's error is not kept as the cause, because it may hold the request with its session token.
  const fail = (kind: RirekiError['code'], problem: string) => new RirekiError(kind, `${name}: ${problem}`);
  if (cause instanceof CutShort) return fail('bad_input', `the download was cut short (${cause.message}). Try again.`);
  if (code === 'CredentialsProviderError') {
    return fail(
      'connection',
      `there are no AWS credentials (${messageOf(cause)}). Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.`,
    );
  }
  if (code === 'NoSuchBucket')
    return fail('not_found', 'there is no such bucket. Check its name, and AWS_ENDPOINT_URL.');
  if (status === 404) return fail('not_found', 'there is no such object. Check the bucket and the key.');
  if (status === 412) return fail('bad_input', 'it was replaced while it was being read. Load it again.');
  if (code === 'InvalidObjectState') return fail('bad_input', 'it is archived. Restore it, and load it again.');
  if (status === 403) {
    const reason = code === 'Unknown' || code === '403' ? '' : ` (${code})`;
    return fail('bad_input', `access is denied${reason}. Check the credentials, and that they allow ${permission}.`);
  }
  const reason = (messageOf(cause) || String((cause as NodeJS.ErrnoException).code)).replace(/\.$/, '');
  return fail(
    'connection',
    `${status ? `S3 answered ${status}: ` : ''}${reason}. Check AWS_REGION and AWS_ENDPOINT_URL.`,
  );
}

class Bucket {
  readonly name: string;
  private readonly sdk = optionalPackage<typeof Sdk>('@aws-sdk/client-s3', 'Reading from S3', SDK_VERSIONS);
  private readonly client: Sdk.S3Client;
  private readonly options: { abortSignal: AbortSignal };

  constructor(name: string, signal: AbortSignal) {
    this.name = name;
    this.options = { abortSignal: signal };
    const ownRegion = new this.sdk.S3Client().config.region;
    this.client = new this.sdk.S3Client({
      // As in the AWS CLI, a region need not be set: S3 redirects to the bucket's own.
      region: () => ownRegion().catch(() => 'us-east-1'),
      followRegionRedirects: true,
      // A store that is not AWS seldom has a host name for each bucket.
      forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL),
      requestHandler: { connectionTimeout: SILENCE_MILLISECONDS, socketTimeout: SILENCE_MILLISECONDS },
    });
  }

  /** Gives a failure of `work` a message about `name`. */
  async explained<T>(name: string, permission: string, work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      this.options.abortSignal.throwIfAborted();
      throw failure(name, permission, error);
    });
  }

  async described(Key: string): Promise<Entry> {
    const command = new this.sdk.HeadObjectCommand({ Bucket: this.name, Key });
    const { ETag, LastModified } = await this.client.send(command, this.options);
    return { Key, ETag, LastModified };
  }

  async *objects(Prefix: string, Delimiter?: string): AsyncIterable<Entry> {
    const request = { Bucket: this.name, Prefix, Delimiter };
    for await (const page of this.sdk.paginateListObjectsV2({ client: this.client }, request, this.options))
      yield* page.Contents ?? [];
  }

  /** Each key's versions, newest first. Delete markers are left out. */
  async *versions(Prefix: string, Delimiter?: string): AsyncIterable<Entry> {
    let page: Sdk.ListObjectVersionsOutput | undefined;
    do {
      const from = { KeyMarker: page?.NextKeyMarker, VersionIdMarker: page?.NextVersionIdMarker };
      const command = new this.sdk.ListObjectVersionsCommand({ Bucket: this.name, Prefix, Delimiter, ...from });
      page = await this.client.send(command, this.options);
      yield* page.Versions ?? [];
    } while (page.IsTruncated);
  }

  /** The content that the listing described, and no other: its ETag is logged as the fingerprint. */
  async *content({ Key, ETag, VersionId }: Entry): AsyncIterable<Buffer> {
    const command = new this.sdk.GetObjectCommand({ Bucket: this.name, Key, VersionId, IfMatch: ETag });
    const { Body } = await this.client.send(command, this.options);
    const body = addAbortSignal(this.options.abortSignal, Body as Readable);
    // The SDK's own timeout ends when the response begins.
    const silence = setTimeout(() => body.destroy(new Error('the server fell silent')), SILENCE_MILLISECONDS);
    try {
      for await (const bytes of body) {
        silence.refresh();
        yield bytes;
      }
    } catch (error) {
      throw new CutShort(messageOf(error));
    } finally {
      clearTimeout(silence);
    }
  }

  source(entry: Entry) {
    const { Key = '', ETag, VersionId } = entry;
    const name = `s3://${this.name}/${Key}${VersionId ? `?versionId=${VersionId}` : ''}`;
    const delayAfter = (error: unknown, attempt: number) =>
      error instanceof CutShort && attempt < DOWNLOAD_ATTEMPTS ? 250 * attempt : undefined;
    return downloadSource({
      name,
      fileName: Key,
      fingerprint: ETag && `etag:${ETag.replaceAll('"', '')}`,
      fetch: (copy) =>
        this.explained(
          name,
          VersionId ? 's3:GetObjectVersion' : 's3:GetObject',
          retrying(() => copy.write(this.content(entry)), delayAfter, this.options.abortSignal),
        ),
    });
  }
}

/** The entries whose keys match. Only the keys that start as the pattern does are listed, and sub-folders only if it reaches them. */
async function matching(bucket: Bucket, pattern: string, versions?: boolean): Promise<Entry[]> {
  const start = pattern.search(PATTERN_MARK);
  if (start < 0 && !versions) return [await bucket.described(pattern)];
  const prefix = start < 0 ? pattern : pattern.slice(0, start);
  const rest = pattern.slice(prefix.length);
  const delimiter = /\/|\*\*/.test(rest) ? undefined : '/';
  // In the prefix, a mark such as a parenthesis stands for itself.
  const isMatch = picomatch(prefix.replace(/[^\w/.]/g, '\\$&') + rest, { windows: false });
  const entries: Entry[] = [];
  for await (const entry of versions ? bucket.versions(prefix, delimiter) : bucket.objects(prefix, delimiter)) {
    const { Key: key = '' } = entry;
    if (key === pattern || (rest && isMatch(key) && !key.endsWith('/') && !isMarker(key))) entries.push(entry);
  }
  // As on a disk, the name of an object that exists is never a pattern.
  const exact = entries.filter(({ Key }) => Key === pattern);
  return exact.length ? exact : entries;
}

function writtenAt({ LastModified }: Entry): bigint {
  return BigInt(required(LastModified, "an object's time").getTime()) * 1000n;
}

function versionFiles(bucket: Bucket, entries: Entry[]): FoundFile[] {
  const byKey = new Map<unknown, Entry[]>();
  for (const entry of entries.reverse()) {
    if (!byKey.get(entry.Key)?.push(entry)) byKey.set(entry.Key, [entry]);
  }
  return [...byKey.values()].flatMap((versions) =>
    inOrder(versions.map(writtenAt)).map((time, at) => ({
      source: bucket.source(required(versions[at], 'a version')),
      path: `/${versions[at]?.Key}`,
      asOf: asOfAt(time, 'version'),
    })),
  );
}

export async function s3Files(location: string, { versions, signal }: Search): Promise<FoundFile[]> {
  const [, name, pattern] = /^s3:\/\/([\w.-]+)\/(.*[^/])$/is.exec(location) ?? [];
  if (!name || !pattern) {
    throw new RirekiError(
      'usage',
      "An s3:// input names a bucket and the objects in it, as in 's3://bucket/exports/*.csv'.",
    );
  }
  const bucket = new Bucket(name, signal);
  const listing = PATTERN_MARK.test(pattern) ? 's3:ListBucket' : 's3:GetObject';
  const permission = versions ? 's3:ListBucketVersions' : listing;
  const entries = await bucket.explained(location, permission, matching(bucket, pattern, versions));
  if (!entries.length) throw new RirekiError('not_found', `No object matches ${location}. Check the pattern.`);
  if (versions) return versionFiles(bucket, entries);
  return entries.map((entry) => {
    const path = `/${entry.Key}`;
    return { source: bucket.source(entry), path, asOf: asOfIn(path) ?? asOfAt(writtenAt(entry), 'modified') };
  });
}
