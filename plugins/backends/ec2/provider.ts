import type * as Aws from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { errorMessage, finding, NoCapacityError, RefusedError, type Finding } from 'mapek/plugin';
import { names, peer, ThrottledError } from '../../sdk/cloud/index.js';
import type { Instance, Launch, MachineType, Provider } from '../../sdk/cloud/index.js';

const TOKEN_TAG = 'mapek-token';
const MAX_A_CALL = 1000;

const site = z.strictObject({
  image: z.string(),
  instanceType: names,
  subnet: z.string().optional(),
  securityGroups: names.optional(),
  placementGroup: z.string().optional(),
  diskGib: z.int().positive().optional(),
  spot: z.boolean().optional(),
});
export type Ec2Site = z.output<typeof site>;

export interface Ec2Access {
  /** For the SDK's client: `region`, `profile`, `credentials`, `endpoint`. It finds what is left out as it always does. */
  client?: object;
  /** More parameters for every `RunInstances`, such as `IamInstanceProfile`. */
  runInstances?: object;
}

const STATES: Record<string, Instance['state']> = {
  pending: 'starting',
  stopping: 'down',
  stopped: 'down',
  // It cannot come back from here, and is no longer billed.
  'shutting-down': 'gone',
  terminated: 'gone',
};

const THROTTLED = /^(RequestLimitExceeded|Throttling|RequestThrottled)/;
const NO_ROOM = /^Insufficient|(Limit|Count)Exceeded$|^(Unsupported|SpotMaxPriceTooLow|UnfulfillableCapacity)$/;
/** Client errors that say nothing against the order: it may have arrived before, or credentials are being renewed. */
const UNCLEAR = /^(Idempotent|RequestExpired|ExpiredToken|AuthFailure)/;

export function ec2Provider({ client, runInstances }: Ec2Access): Provider<Ec2Site> {
  let connection: Promise<Aws.EC2> | undefined;

  async function ask<T>(call: (ec2: Aws.EC2) => Promise<T>): Promise<T> {
    connection ??= peer('@aws-sdk/client-ec2', () => import('@aws-sdk/client-ec2')).then(({ EC2 }) => {
      const requestHandler = { connectionTimeout: 10_000, requestTimeout: 60_000, throwOnRequestTimeout: true };
      // The SDK's own retries would hide whether a launch that was turned away had arrived the time before.
      return new EC2({ requestHandler, ...client, maxAttempts: 1 });
    });
    return call(await connection).catch((error: unknown) => {
      throw plain(error);
    });
  }

  /** A page may be empty and yet not the last. */
  async function pages<P extends { NextToken?: string }>(
    page: (ec2: Aws.EC2, NextToken?: string) => Promise<P>,
  ): Promise<P[]> {
    const all: P[] = [];
    do all.push(await ask((ec2) => page(ec2, all.at(-1)?.NextToken)));
    while (all.at(-1)!.NextToken);
    return all;
  }

  async function imageOf({ image }: Ec2Site): Promise<Aws.Image> {
    const [found] = (await ask((ec2) => ec2.describeImages({ ImageIds: [image] }))).Images ?? [];
    if (!found) throw new RefusedError(`EC2 has no image ${image} in this region`);
    return found;
  }

  async function requestOf({ token, count, type, userData, site }: Launch<Ec2Site>): Promise<Aws.RunInstancesRequest> {
    const more: Partial<Aws.RunInstancesRequest> = runInstances ?? {};
    const Tags = [
      { Key: TOKEN_TAG, Value: token },
      ...(more.TagSpecifications?.find(({ ResourceType }) => ResourceType === 'instance')?.Tags ?? []),
    ];
    return {
      MetadataOptions: { HttpTokens: 'required' },
      ...more,
      ...(site.subnet && { SubnetId: site.subnet }),
      ...(site.securityGroups && { SecurityGroupIds: site.securityGroups }),
      ...(site.placementGroup && { Placement: { ...more.Placement, GroupName: site.placementGroup } }),
      ...(site.spot && { InstanceMarketOptions: { MarketType: 'spot' } }),
      BlockDeviceMappings: disksOf(await imageOf(site), site, more.BlockDeviceMappings),
      ImageId: site.image,
      InstanceType: type.id as Aws._InstanceType,
      MinCount: count,
      MaxCount: count,
      ClientToken: token,
      UserData: userData,
      InstanceInitiatedShutdownBehavior: 'terminate',
      TagSpecifications: [
        { ResourceType: 'instance', Tags },
        ...(more.TagSpecifications?.filter(({ ResourceType }) => ResourceType !== 'instance') ?? []),
      ],
    };
  }

  async function mayLaunch(site: Ec2Site, type: MachineType): Promise<void> {
    const request = await requestOf({ token: 'doctor', count: 1, type, userData: '', site });
    await ask((ec2) => ec2.runInstances({ ...request, DryRun: true })).catch((error: unknown) => {
      if (!(error instanceof Ec2Error && error.code === 'DryRunOperation')) throw error;
    });
  }

  async function admitsSsh({ securityGroups }: Ec2Site): Promise<void> {
    const query = securityGroups
      ? { GroupIds: securityGroups }
      : { Filters: [{ Name: 'group-name', Values: ['default'] }] };
    const { SecurityGroups = [] } = await ask((ec2) => ec2.describeSecurityGroups(query));
    const admits = ({ IpProtocol, FromPort = 0, ToPort = 0 }: Aws.IpPermission): boolean =>
      IpProtocol === '-1' || (IpProtocol === 'tcp' && FromPort <= 22 && 22 <= ToPort);
    if (!SecurityGroups.some(({ IpPermissions }) => IpPermissions?.some(admits)))
      throw new Error('no rule opens port 22');
  }

  return {
    site,
    graceS: 300,
    accessFix: 'Set a region and credentials, as for the AWS command line, and allow ec2:Describe*.',

    async types({ instanceType }) {
      const Filters = [{ Name: 'instance-type', Values: instanceType }];
      const found = await pages((ec2, NextToken) => ec2.describeInstanceTypes({ Filters, NextToken }));
      return found.flatMap(({ InstanceTypes = [] }) => InstanceTypes.map(typeOf));
    },

    async launch(launch) {
      try {
        const request = await requestOf(launch);
        const { Instances = [] } = await ask((ec2) => ec2.runInstances(request));
        return Instances.map(({ InstanceId }) => InstanceId!);
      } catch (error) {
        if (!(error instanceof Ec2Error)) throw error;
        if (NO_ROOM.test(error.code)) throw new NoCapacityError(error.message);
        throw error.status < 500 && !UNCLEAR.test(error.code) ? new RefusedError(error.message) : error;
      }
    },

    async list() {
      const query = { Filters: [{ Name: 'tag-key', Values: [TOKEN_TAG] }], MaxResults: MAX_A_CALL };
      const found = await pages((ec2, NextToken) => ec2.describeInstances({ ...query, NextToken }));
      return found.flatMap(({ Reservations = [] }) =>
        Reservations.flatMap(({ Instances = [] }) => Instances.map(instanceOf)),
      );
    },

    async terminate(ids) {
      for (let i = 0; i < ids.length; i += MAX_A_CALL) {
        await ask((ec2) => ec2.terminateInstances({ InstanceIds: ids.slice(i, i + MAX_A_CALL) }));
      }
    },

    async offer({ spot }, types) {
      if (!spot) return {};
      const InstanceTypes = types.map(({ id }) => id as Aws._InstanceType);
      const query = { InstanceTypes, ProductDescriptions: ['Linux/UNIX'], StartTime: new Date() };
      const found = await pages((ec2, NextToken) => ec2.describeSpotPriceHistory({ ...query, NextToken }));
      const prices = found.flatMap(({ SpotPriceHistory = [] }) =>
        SpotPriceHistory.map(({ SpotPrice }) => Number(SpotPrice)),
      );
      // The dearest type in the dearest zone, since the spending cap relies on it.
      return prices.length > 0 ? { pricePerHour: Math.max(...prices) } : {};
    },

    doctor: (site, type): Promise<Finding[]> =>
      Promise.all([
        finding(`the image ${site.image} exists`, 'Set the option image to an AMI of this region.', () =>
          imageOf(site),
        ),
        finding(
          `${type.name} may be launched`,
          'Check the options, and allow ec2:RunInstances and ec2:CreateTags.',
          () => mayLaunch(site, type),
        ),
        finding(
          'the security groups admit SSH',
          'Name in the option securityGroups a group that opens port 22 to the controller.',
          () => admitsSsh(site),
        ),
      ]),

    close: () =>
      void connection?.then(
        (ec2) => ec2.destroy(),
        () => {},
      ),
  };
}

/** Some images keep their root volume after the instance has gone, and it is paid for until someone deletes it. */
function disksOf(
  { RootDeviceName: DeviceName, BlockDeviceMappings: own = [] }: Aws.Image,
  { diskGib }: Ec2Site,
  given: Aws.BlockDeviceMapping[] = [],
): Aws.BlockDeviceMapping[] {
  const [root, ownRoot] = [given, own].map((disks) => disks.find((disk) => disk.DeviceName === DeviceName));
  const VolumeSize = diskGib ?? root?.Ebs?.VolumeSize ?? ownRoot?.Ebs?.VolumeSize;
  const Ebs = { ...root?.Ebs, VolumeSize, DeleteOnTermination: true };
  return [{ DeviceName, Ebs }, ...given.filter((disk) => disk !== root)];
}

class Ec2Error extends Error {
  override readonly name = 'Ec2Error';

  constructor(
    readonly code: string,
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The SDK's errors carry the response, and through it the signed request. */
function plain(error: unknown): Error {
  const { name, $metadata, $fault } = error as Aws.EC2ServiceException;
  if (!$fault || !$metadata.httpStatusCode) return new Error(`EC2: ${errorMessage(error) || name}`);
  const message = `EC2: ${name}: ${errorMessage(error)}`;
  return THROTTLED.test(name) ? new ThrottledError(message) : new Ec2Error(name, $metadata.httpStatusCode, message);
}

function typeOf({ InstanceType, VCpuInfo, MemoryInfo, GpuInfo }: Aws.InstanceTypeInfo): MachineType {
  return {
    id: InstanceType!,
    name: InstanceType!,
    vcpus: VCpuInfo!.DefaultVCpus!,
    memoryGib: MemoryInfo!.SizeInMiB! / 1024,
    gpus: (GpuInfo?.Gpus ?? []).reduce((sum, { Count = 0 }) => sum + Count, 0),
  };
}

function instanceOf(instance: Aws.Instance): Instance {
  return {
    id: instance.InstanceId!,
    token: instance.Tags?.find(({ Key }) => Key === TOKEN_TAG)?.Value ?? '',
    state: STATES[instance.State?.Name ?? 'pending'] ?? 'running',
    reason: instance.StateReason?.Message || instance.State?.Name,
    publicAddress: instance.PublicIpAddress,
    privateAddress: instance.PrivateIpAddress ?? instance.Ipv6Address,
  };
}
