sources = files(
  'job.c',
  'job_findings.c',
  'job_stragglers.c',
  'kernel_text.c',
)
