# count.sh PROGRAM INDEX READS SAMPLE: counts the sample's k-mers that belong to each gene.
awk -f "$1" "$3" | sort | join - "$2" |
  awk -v sample="$4" '{ hits[$3]++ } END { for (gene in hits) print gene, sample, hits[gene] }' >"$4.counts"
