# Any two of these facts may be told. The reply that would add the third is withheld.
facts: {values: [12 Mill Lane, 5 May 1990, "4417"], need: 3}
