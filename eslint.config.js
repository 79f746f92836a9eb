import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default defineConfig(
  { ignores: ['dist', '**/.mapek'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['examples/portal/public/**', 'test/browser/**'], languageOptions: { globals: globals.browser } },
  { files: ['test/**/*.ts', '*.config.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['index.ts', 'wiring.ts', '{apps,core,descriptors,knowledge,plugins}/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      // `async` also turns a throw into a rejection, which a contract that returns a promise needs.
      '@typescript-eslint/require-await': 'off',
    },
  },
);
