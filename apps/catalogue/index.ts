export type { Account, AccountSubmitOptions, Caller } from './account.js';
export { openCatalogue, type Catalogue, type CatalogueOptions } from './catalogue.js';
export type { FileField, ValueField } from './fields.js';
export type { Entry, Offer } from './listing.js';
export { UnknownOutputError, type OpenedOutput } from './outputs.js';
export { BusyError, OwnerQueue } from './owner-queue.js';
export { MAX_REQUEST_VALUES, requestSchema, type JobRequest } from './request.js';
export type { PastRequest } from './past-request.js';
export { MissingUploadError, TooLargeError, type Content, type Upload } from './uploads.js';
