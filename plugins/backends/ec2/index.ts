import { z } from 'zod';
import { validate, type Plugin } from 'mapek/plugin';
import { cloudSchema, optionalObject, virtualClusters, type CloudOptions } from '../../sdk/cloud/index.js';
import { ec2Provider, type Ec2Access } from './provider.js';

export interface Ec2Options extends CloudOptions, Ec2Access {}

const schema = z.strictObject({ ...cloudSchema.shape, client: optionalObject, runInstances: optionalObject });

/** Runs each job on EC2 instances of its own. Needs the package `@aws-sdk/client-ec2`. */
export function ec2({ name = 'ec2', ...options }: Ec2Options = {}): Plugin {
  validate(schema, { name, ...options });
  return { name, backends: [virtualClusters(ec2Provider(options), { name, ...options })] };
}
