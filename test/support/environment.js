/** This process's variables, with nothing in them that could lead the AWS SDK or rclone to AWS. */
export function withoutAws() {
  const others = Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_'));
  const files = { AWS_CONFIG_FILE: '/dev/null', AWS_SHARED_CREDENTIALS_FILE: '/dev/null' };
  return { ...Object.fromEntries(others), ...files, AWS_EC2_METADATA_DISABLED: 'true' };
}
