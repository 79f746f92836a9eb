import type { History } from '../../../core/index.js';
import type { Metrics } from '../metrics.js';
import { operation, type ApiOperation } from '../operation.js';

export const monitoringRoutes = (history: History, { registry }: Metrics): ApiOperation[] => [
  operation({
    id: 'getCaller',
    method: 'get',
    path: '/v1/me',
    summary: "The caller's identity",
    response: 'Caller',
    handle: async ({ account: { owner, isOperator } }) => ({ owner, isOperator }),
  }),
  operation({
    id: 'getMetrics',
    method: 'get',
    path: '/metrics',
    summary: 'Figures for Prometheus',
    access: 'operator',
    response: ['text/plain'],
    handle: async () => new Response(await registry.metrics(), { headers: { 'content-type': registry.contentType } }),
  }),
  operation({
    id: 'getHealth',
    method: 'get',
    path: '/healthz',
    summary: 'Whether the server and its knowledge base answer',
    access: 'anyone',
    response: 'Health',
    handle: () => history.head().then(() => ({ status: 'ok' as const })),
  }),
];
