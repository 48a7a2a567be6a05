"""Readers of what the workflow engines Snakemake and Nextflow write."""
