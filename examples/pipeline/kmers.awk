# Prints each substring of 21 bases in a FASTA file, with the name of its sequence.
/^>/ { name = substr($1, 2); next }
{ for (i = 1; i + 20 <= length($0); i++) print substr($0, i, 21), name }
