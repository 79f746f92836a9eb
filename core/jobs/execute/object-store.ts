/** One object, as a listing shows it. */
export interface StoredObject {
  url: string;
  bytes: number;
  /** Changes whenever the content does. */
  etag: string;
}

/**
 * A store such as S3, whose URLs jobs can use as inputs and outputs. A URL is `SCHEME://BUCKET/KEY`, with the key as it
 * is and not percent-encoded. A method throws an `InputError` that names the URL where trying again cannot help; any
 * other error is retried. No error may hold a credential.
 */
export interface ObjectStore {
  /** The scheme of its URLs. */
  name: string;
  /** Returns nothing if the bucket has no such key. */
  stat(url: string): Promise<StoredObject | undefined>;
  /** The objects whose URLs start with `prefix`. */
  list(prefix: string): AsyncIterable<StoredObject>;
  /** Throws if the URL's bucket does not exist. */
  checkBucket(url: string): Promise<void>;
  /** Writes the object to a file. Throws an `InputError` if it is gone or no longer has this `etag`. */
  download(object: Pick<StoredObject, 'url' | 'etag'>, path: string): Promise<void>;
  /** Replaces any object at `url`. A reader never sees half of it. */
  upload(path: string, url: string): Promise<void>;
}
