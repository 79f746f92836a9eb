import { createReadStream, createWriteStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type * as Aws from '@aws-sdk/client-s3';
import { z } from 'zod';
import { errorMessage, InputError, validate, type ObjectStore, type Plugin } from 'mapek/plugin';
import { importPeer } from '../sdk/import-peer.js';

export interface S3Options {
  /** For the SDK's client: `region`, `profile`, `credentials`, `endpoint`. The SDK's defaults apply to the rest. */
  client?: object;
}

const schema = z.strictObject({ client: z.looseObject({}).optional() });

/** Stores other than AWS seldom have a host name for each bucket, or the SDK's newest checksums. */
const OTHER_STORE: Aws.S3ClientConfig = {
  forcePathStyle: true,
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
};
/** Transient client errors: throttling, a timeout, or credentials that are being renewed. */
const TRANSIENT = /^(RequestTimeout|RequestTimeTooSkewed|ExpiredToken|TokenRefreshRequired|OperationAborted|SlowDown)/;

/**
 * Lets jobs name `s3://` URLs as inputs and outputs. Needs the packages `@aws-sdk/client-s3` and
 * `@aws-sdk/lib-storage`.
 */
export function s3(options: S3Options = {}): Plugin {
  validate(schema, options);
  return { name: 's3', objectStores: [s3Store(options.client ?? {})] };
}

function parseUrl(url: string): { Bucket: string; Key: string } {
  const [, Bucket = '', Key = ''] = /^s3:\/\/([^/]*)\/?(.*)$/s.exec(url) ?? [];
  return { Bucket, Key };
}

const statusOf = (error: unknown): number | undefined => (error as Aws.S3ServiceException).$metadata?.httpStatusCode;

/** The SDK's errors carry the signed request, and some of the server's messages quote the access key. */
function sanitizeError(error: unknown, url: string): Error {
  if (error instanceof InputError) return error;
  const [{ name }, status] = [error as Error, statusOf(error)];
  if (name === 'NoSuchBucket') return new InputError(`${url}: there is no bucket "${parseUrl(url).Bucket}"`);
  if (status === 412 || name === 'NoSuchKey') {
    return new InputError(`${url} has changed or been deleted since the job was submitted`);
  }
  if (!status || status < 300) {
    const isSetUp = name !== 'CredentialsProviderError' && !errorMessage(error).includes('Region is missing');
    return new (isSetUp ? Error : InputError)(`${url}: ${errorMessage(error) || name}`);
  }
  // The answer to a HEAD request has no body, and so no error code.
  const cause = status === 403 && /^(Unknown|403|Forbidden)/.test(name) ? 'access is denied' : `${status} ${name}`;
  return new (status < 500 && status !== 429 && !TRANSIENT.test(name) ? InputError : Error)(`${url}: ${cause}`);
}

function s3Store(given: Aws.S3ClientConfig): ObjectStore {
  let connection: Promise<Aws.S3> | undefined;

  async function connect(): Promise<Aws.S3> {
    const { S3 } = await importPeer('@aws-sdk/client-s3', () => import('@aws-sdk/client-s3'));
    const isOther = given.endpoint ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL;
    return new S3({
      ...(isOther
        ? { ...OTHER_STORE, region: process.env.AWS_REGION ?? 'us-east-1' }
        : { followRegionRedirects: true }),
      requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
      ...given,
    });
  }

  const request = <T>(url: string, call: (client: Aws.S3) => Promise<T>): Promise<T> =>
    (connection ??= connect()).then(call).catch((error: unknown) => {
      throw sanitizeError(error, url);
    });

  const checkBucket = (url: string): Promise<void> =>
    request(url, async (client) => {
      const { Bucket } = parseUrl(url);
      await client.headBucket({ Bucket }).catch((error: unknown) => {
        if (statusOf(error) === 404) throw new InputError(`${url}: there is no bucket "${Bucket}"`);
        // An account may be allowed to write to a bucket that it cannot list.
        if (statusOf(error) !== 403) throw error;
      });
    });

  return {
    name: 's3',
    checkBucket,

    async stat(url) {
      const head = await request(url, (client) =>
        client.headObject(parseUrl(url)).catch((error: unknown) => {
          if (statusOf(error) !== 404) throw error;
        }),
      );
      if (head) return { url, bytes: head.ContentLength!, etag: head.ETag! };
      return checkBucket(url).then(() => undefined);
    },

    async *list(prefix) {
      const { Bucket, Key: Prefix } = parseUrl(prefix);
      let ContinuationToken: string | undefined;
      do {
        const page = await request(prefix, (client) => client.listObjectsV2({ Bucket, Prefix, ContinuationToken }));
        for (const { Key, Size, ETag } of page.Contents ?? [])
          yield { url: `s3://${Bucket}/${Key}`, bytes: Size!, etag: ETag! };
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
    },

    download: ({ url, etag }, path) =>
      request(url, async (client) => {
        const { Body } = await client.getObject({ ...parseUrl(url), IfMatch: etag });
        await pipeline(Body as Readable, createWriteStream(path, { flush: true }));
      }),

    upload: (path, url) =>
      request(url, async (client) => {
        const { Upload } = await importPeer('@aws-sdk/lib-storage', () => import('@aws-sdk/lib-storage'));
        const Body = createReadStream(path);
        await new Upload({ client, params: { ...parseUrl(url), Body } }).done().finally(() => Body.destroy());
      }),
  };
}
