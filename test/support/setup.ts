import fc from 'fast-check';
import { afterAll, vi } from 'vitest';

fc.configureGlobal({ seed: 1 });

// Test files share a process, so none may leave its stubs to the next.
afterAll(() => void vi.unstubAllEnvs().restoreAllMocks().useRealTimers());
