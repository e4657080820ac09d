import { get } from '../../json/value.js';
import { readOwnFile } from '../../own-files.js';
import { parseYaml } from '../../yaml/text.js';

export interface Image {
  readonly repository: string;
  readonly tag: string;
  /** If not, users have to build it. */
  readonly isPublished: boolean;
}

export const BUILD_THE_IMAGE =
  '# No crdshift image is published. Build the Dockerfile in a checkout of crdshift, push it, and name the image here.\n';

/** The image of this copy of crdshift. A release writes its repository into the chart, and a checkout has a bare name. */
export function ownImage(): Image {
  const values = parseYaml(readOwnFile('charts/crdshift/values.yaml'));
  const repository = get(get(values, 'image'), 'repository') as string;
  const { version } = JSON.parse(readOwnFile('package.json')) as { version: string };
  return { repository, tag: version, isPublished: repository.includes('/') };
}
