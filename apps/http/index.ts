/// <reference types="node" preserve="true" />
export { createApi, type Api, type ApiOptions } from './api.js';
export type { Authenticate } from './authentication.js';
export { listen, type Listener, type ListenOptions } from './listen.js';
export type { JobDetail, JobSummary } from './views.js';
