import { at, defineConversion, mapValues, move, tolerate } from 'crdshift';
import type { Certificate } from './certificate.types.js';

export default defineConversion<Certificate>({ crd: './crd.yaml' })
  .between('v1alpha2', 'v1alpha3', move('spec.organization', 'spec.subject.organizations'))
  .between(
    'v1alpha3',
    'v1beta1',
    move('spec.keySize', 'spec.privateKey.size'),
    move('spec.keyAlgorithm', 'spec.privateKey.algorithm', mapValues({ rsa: 'RSA', ecdsa: 'ECDSA' })),
    move('spec.keyEncoding', 'spec.privateKey.encoding', mapValues({ pkcs1: 'PKCS1', pkcs8: 'PKCS8' })),
    tolerate('spec'), // The alpha versions do not require it.
  )
  .between(
    'v1beta1',
    'v1',
    at('spec', move('uriSANs', 'uris'), move('emailSANs', 'emailAddresses')),
    tolerate('spec.privateKey.algorithm'), // Only v1 lists Ed25519.
  );
